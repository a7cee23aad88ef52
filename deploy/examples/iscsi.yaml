# An iSCSI LUN. Fill in the target, and leave the Secret out if it has no CHAP. A blank LUN is formatted.
apiVersion: v1
kind: Secret
metadata:
  name: iscsi-example
  namespace: default
stringData:
  node.session.auth.username: app
  # Windows takes 12 to 16 bytes.
  node.session.auth.password: replace-me-too
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: iscsi-example
spec:
  capacity:
    storage: 10Gi
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ''
  csi:
    driver: iscsi.csi.k8s.io
    # Any text that no other PV of this driver has.
    volumeHandle: sample-lun-0
    fsType: ntfs
    volumeAttributes:
      targetPortal: 192.0.2.20:3260
      iqn: iqn.2024-01.example:sample
      lun: '0'
    nodeStageSecretRef:
      name: iscsi-example
      namespace: default
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: iscsi-example
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ''
  volumeName: iscsi-example
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: iscsi-example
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
        claimName: iscsi-example
