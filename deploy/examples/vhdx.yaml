# A scratch disk of a fixed size, which goes with its pod. This driver has no PVs.
apiVersion: v1
kind: Pod
metadata:
  name: vhdx-example
spec:
  os:
    name: windows
  nodeSelector:
    kubernetes.io/os: windows
  containers:
    - name: writer
      # The tag must suit the node: ltsc2019, ltsc2022 or ltsc2025.
      image: mcr.microsoft.com/windows/nanoserver:ltsc2022
      command: [cmd, /c, 'echo hello> C:\data\hello.txt && type C:\data\hello.txt && ping -t 127.0.0.1 > NUL']
      volumeMounts:
        - name: data
          mountPath: C:\data
  volumes:
    - name: data
      csi:
        driver: vhdx.wincsi.io
        volumeAttributes:
          size: 1Gi
