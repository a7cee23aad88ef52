import protobuf from 'protobufjs';

const HIDDEN = '[redacted]';
/** Attributes that hold secrets, although their map as a whole does not. */
const SECRET_ATTRIBUTE = /^\s*secret\s*$|password|serviceAccount\.tokens/i;
/** Keys beside a password whose values an error may name. */
const PUBLIC_KEY = /(user(name)?(_?in)?|domain|accountname|expirationTimestamp)\s*$/i;
const PASSWORD_OPTION = /(?:^|,)\s*pass(?:word2?)?\s*=(.*)/is;
const SHORTEST_TELLING = 6;
/** Messages use these words anyway, so a gap in their place would give the password away. */
const EVERYDAY_WORD = /^(password|secret)$/i;

/** A copy of a message for the log, without what its proto marks as secret. */
export function redact(type: protobuf.Type, message: object): object {
  const fields = Object.entries(message).map(([name, value]: [string, unknown]): [string, unknown] => {
    const field = type.fields[name]?.resolve();
    if (!field || value === null) return [name, value];
    const marked = field.getOption('debug_redact') === true;
    if (field.map) {
      const entries = Object.entries(value as Record<string, string>);
      const hide = (key: string): boolean => marked || SECRET_ATTRIBUTE.test(key);
      return [name, Object.fromEntries(entries.map(([key, text]) => [key, hide(key) ? HIDDEN : text]))];
    }
    const inner = field.resolvedType;
    const show = (item: unknown): unknown =>
      marked ? HIDDEN : inner instanceof protobuf.Type ? redact(inner, item as object) : item;
    return [name, Array.isArray(value) ? value.map(show) : show(value)];
  });
  return Object.fromEntries(fields);
}

/** The fields of any request that can carry a secret. */
export interface SecretBearer {
  secrets?: Record<string, string>;
  volume_context?: Record<string, string>;
  publish_context?: Record<string, string>;
  volume_capability?: { mount?: { mount_flags: string[] } | null } | null;
}

/** Tokens and iSCSI's `secret` attribute are JSON, whose parts can leak one at a time. */
function withParts(text: string): string[] {
  const texts = [text];
  try {
    JSON.parse(text, (key, value: unknown) => {
      if (typeof value === 'string' && !PUBLIC_KEY.test(key)) texts.push(value);
      return value;
    });
  } catch {
    // Not JSON, so it has no parts.
  }
  return texts;
}

function secretsOf(request: SecretBearer): string[] {
  const secrets = Object.entries(request.secrets ?? {}).filter(([key]) => !PUBLIC_KEY.test(key));
  const attributes = [request.volume_context, request.publish_context]
    .flatMap((map) => Object.entries(map ?? {}))
    .filter(([key]) => SECRET_ATTRIBUTE.test(key));
  const options = (request.volume_capability?.mount?.mount_flags ?? []).flatMap((flag) => {
    const rest = PASSWORD_OPTION.exec(flag)?.[1];
    // A comma may start the next option, or be part of the password.
    return rest === undefined ? [] : [rest, ...rest.split(',', 1)];
  });
  return [...[...secrets, ...attributes].flatMap(([, text]) => withParts(text)), ...options];
}

/** The last net: no layer should put a secret in a message, and this takes out any of the request's that one did. */
export function scrub(message: string, request: SecretBearer): string {
  return secretsOf(request)
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_TELLING && !EVERYDAY_WORD.test(secret))
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString('base64')])
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, HIDDEN), message);
}
