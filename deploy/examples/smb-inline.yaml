# An SMB share in the pod's own spec, with no PV. The Secret must be in the pod's namespace.
apiVersion: v1
kind: Secret
metadata:
  name: smb-inline-example
  namespace: default
stringData:
  domain: CORP
  username: app
  password: replace-me
---
apiVersion: v1
kind: Pod
metadata:
  name: smb-inline-example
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
        driver: smb.csi.k8s.io
        volumeAttributes:
          source: //files.example/data
        nodePublishSecretRef:
          name: smb-inline-example
