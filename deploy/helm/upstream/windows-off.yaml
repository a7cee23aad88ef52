# For csi-driver-smb, azurefile-csi-driver and azuredisk-csi-driver alike. It removes only the Windows DaemonSet.
windows:
  enabled: false
