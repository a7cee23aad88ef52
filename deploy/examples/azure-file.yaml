# A share of Azure Files. Fill in the storage account, its key and the share.
apiVersion: v1
kind: Secret
metadata:
  name: azure-file-example
  namespace: default
stringData:
  azurestorageaccountname: sample
  azurestorageaccountkey: replace-me
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: azure-file-example
spec:
  capacity:
    storage: 100Gi
  accessModes: [ReadWriteMany]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ''
  csi:
    driver: file.csi.azure.com
    # The resource group, the account and the share.
    volumeHandle: storage#sample#data
    volumeAttributes:
      shareName: data
    nodeStageSecretRef:
      name: azure-file-example
      namespace: default
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: azure-file-example
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ''
  volumeName: azure-file-example
  resources:
    requests:
      storage: 100Gi
---
apiVersion: v1
kind: Pod
metadata:
  name: azure-file-example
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
        claimName: azure-file-example
