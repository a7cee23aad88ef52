# An SMB share. Fill in the account and the source.
apiVersion: v1
kind: Secret
metadata:
  name: smb-example
  namespace: default
stringData:
  domain: CORP
  username: app
  password: replace-me
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: smb-example
spec:
  capacity:
    storage: 100Gi
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ''
  csi:
    driver: smb.csi.k8s.io
    # Any text that no other PV of this driver has.
    volumeHandle: files.example/data
    volumeAttributes:
      source: //files.example/data
    nodeStageSecretRef:
      name: smb-example
      namespace: default
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: smb-example
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ''
  volumeName: smb-example
  resources:
    requests:
      storage: 100Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: smb-example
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
      persistentVolumeClaim:
        claimName: smb-example
