{{- define "wincsi.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "wincsi.fullname" -}}
{{- $name := include "wincsi.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "wincsi.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "wincsi.fullname" .) }}
{{- end }}

{{- define "wincsi.selectorLabels" -}}
app.kubernetes.io/name: {{ include "wincsi.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "wincsi.labels" -}}
{{- $usual := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ := set $usual "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") }}
{{- merge (include "wincsi.selectorLabels" . | fromYaml) (.Values.labels | default dict) $usual | toYaml }}
{{- end }}

{{- define "wincsi.image" -}}
{{- $image := .Values.image }}
{{- required "Set image.repository to where you pushed the image. To build it: docker buildx build --platform windows/amd64 --provenance=false --sbom=false -f Dockerfile.windows -t REPOSITORY:TAG --push ." $image.repository }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ include "wincsi.text" ($image.tag | default .Chart.AppVersion) }}{{ end }}
{{- end }}

{{/* A value as wincsi reads it. Helm would print a large number as 2.097152e+06. */}}
{{- define "wincsi.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if kindIs "slice" . }}{{ join "," . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}
