# Beside AKS's managed drivers, which keep Azure Files and Azure Disk.
# If upstream's SMB chart is installed, add drivers.smb.createCSIDriver=false and give it ../upstream/windows-off.yaml.
drivers:
  smb: { enabled: true }
  iscsi: { enabled: true }
  vhdx: { enabled: true }
checks:
  aksManagedDrivers: true
