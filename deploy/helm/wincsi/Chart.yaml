apiVersion: v2
name: wincsi
description: A CSI node plugin for Windows nodes. SMB, Azure Files, Azure Disk, iSCSI and VHDX in one HostProcess container.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [csi, windows, smb, azure, iscsi, storage]
