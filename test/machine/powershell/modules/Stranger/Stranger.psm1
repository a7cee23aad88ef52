# Someone else's module, with a command of the same name as one of Windows'.
function Get-IscsiConnection { [CmdletBinding()] param() }
