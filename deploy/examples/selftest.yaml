# Runs `wincsi selftest` on one Windows node. Fill in the image, then read the result with:
#   kubectl --namespace wincsi logs --follow job/wincsi-selftest
# To test a share too, add `--smb, //server/share` to the args, and make the Secret that is named below.
apiVersion: batch/v1
kind: Job
metadata:
  name: wincsi-selftest
  namespace: wincsi
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      os:
        name: windows
      nodeSelector:
        # Add kubernetes.io/hostname to choose the node.
        kubernetes.io/os: windows
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: true
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      containers:
        - name: selftest
          image: example.com/wincsi:0.1.0
          command: ['%CONTAINER_SANDBOX_MOUNT_POINT%\node.exe', '%CONTAINER_SANDBOX_MOUNT_POINT%\dist\wincsi.js']
          args: [selftest]
          env:
            - name: WINCSI_SMB_USERNAME
              valueFrom:
                secretKeyRef: { name: wincsi-selftest, key: username, optional: true }
            - name: WINCSI_SMB_PASSWORD
              valueFrom:
                secretKeyRef: { name: wincsi-selftest, key: password, optional: true }
