# Runs the dispatcher among stand-ins for Windows' cmdlets, which hand their bound parameters to the simulator.
# They talk over the worker's own input and output, which are free while a cmdlet runs: src/simulator/powershell/wire.ts.
# Keep this file ASCII, and in Windows PowerShell 5.1 syntax.
param([string] $Cmdlets, [string] $Dispatcher, [int] $ParentId, [string] $Mark)

# A real CimInstance needs a library that only Windows is sure to have.
class StandInInstance {
    [int] $StandInHandle
    [object] $CimInstanceProperties
}

$standInText = [Text.UTF8Encoding]::new($false)
$standInReader = [IO.StreamReader]::new([Console]::OpenStandardInput(), $standInText)
$standInWriter = [IO.StreamWriter]::new([Console]::OpenStandardOutput(), $standInText)
$standInWriter.AutoFlush = $true
$standInsToDefine = [Collections.Generic.HashSet[string]]::new($Cmdlets.Split(','))

function Format-StandInParameters($Bound) {
    foreach ($pair in $Bound.GetEnumerator()) {
        $values = foreach ($value in $pair.Value) {
            if ($value -is [bool] -or $value -is [switch]) { "b$value" }
            elseif ($value -is [StandInInstance]) { "o$($value.StandInHandle)" }
            elseif ($value -is [pscredential]) {
                $password = [Net.NetworkCredential]::new('', $value.Password).Password
                'c' + [Convert]::ToBase64String($standInText.GetBytes("$($value.UserName)`0$password"))
            }
            elseif ($value -is [ValueType] -and $value -isnot [char] -and $value -isnot [Enum]) { "n$value" }
            else { 's' + [Convert]::ToBase64String($standInText.GetBytes([string] $value)) }
        }
        $pair.Key + ':' + ($values -join ':')
    }
}

function Invoke-StandIn($Caller, [string] $Name, $Bound) {
    $standInWriter.Write("`ninvoke $Name $(Format-StandInParameters $Bound)`n")
    $records = $standInReader.ReadLine().Split('|')
    if ($records[0] -eq 'failed') {
        $id, $category, $message, $win32 = foreach ($field in $records[1..4]) {
            $standInText.GetString([Convert]::FromBase64String($field))
        }
        $inner = if ($win32) { [ComponentModel.Win32Exception]::new([int] $win32) }
        $exception = [InvalidOperationException]::new($message, [Exception] $inner)
        $Caller.WriteError([Management.Automation.ErrorRecord]::new($exception, $id, $category, $null))
        return
    }
    for ($r = 1; $r -lt $records.Length; $r++) {
        $fields = $records[$r].Split(' ')
        if ($fields[0] -eq 'Hashtable') { $item = @{} }
        else {
            $item = [StandInInstance]::new()
            $item.psobject.TypeNames.Insert(0, "StandIn#$($fields[0])")
            $item.StandInHandle = $fields[1]
            $properties = $item.psobject.Properties
            $item.CimInstanceProperties = $properties
        }
        for ($f = 2; $f -lt $fields.Length; $f++) {
            $property, $kind, $text = $fields[$f].Split(':')
            if ($kind -eq 'text') { $value = $standInText.GetString([Convert]::FromBase64String($text)) }
            elseif ($kind -eq 'uint32') { $value = [uint32] $text }
            elseif ($kind -eq 'flag') { $value = $text -eq 'true' }
            elseif ($kind -eq 'uint64') { $value = [uint64] $text }
            elseif ($kind -eq 'numbers') { $value = [uint32[]] @($text) }
            elseif ($kind -eq 'texts') {
                $value = @(foreach ($one in $text) { $standInText.GetString([Convert]::FromBase64String($one)) })
            }
            else { $value = $null }
            if ($item -is [hashtable]) { $item[$property] = $value }
            else { $properties.Add([psnoteproperty]::new($property, $value), $true) }
        }
        $item
    }
}

# Each is defined on first use, as Windows loads a module on first use.
$ExecutionContext.InvokeCommand.PreCommandLookupAction = {
    if ($standInsToDefine.Remove($args[0])) {
        $standInWriter.Write("`ndefine $($args[0])`n")
        . ([scriptblock]::Create($standInText.GetString([Convert]::FromBase64String($standInReader.ReadLine()))))
    }
}

& $Dispatcher $ParentId $Mark
