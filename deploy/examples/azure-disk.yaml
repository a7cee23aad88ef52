# An Azure managed disk, which upstream's controller attaches. Fill in its id. A blank disk is formatted.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: azure-disk-example
spec:
  capacity:
    storage: 10Gi
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ''
  csi:
    driver: disk.csi.azure.com
    volumeHandle: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/storage/providers/Microsoft.Compute/disks/data
    fsType: ntfs
    volumeAttributes:
      volumeLabel: data
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: azure-disk-example
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ''
  volumeName: azure-disk-example
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: azure-disk-example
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
        claimName: azure-disk-example
