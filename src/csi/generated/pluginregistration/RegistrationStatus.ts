// Original file: proto/registration.proto

export interface RegistrationStatus {
  plugin_registered?: boolean;
  error?: string;
}

export interface RegistrationStatus__Output {
  plugin_registered: boolean;
  error: string;
}
