import { expect, test } from 'vitest';
import { ContextKey } from '../../src/csi/context-keys.js';
import { wireOf } from '../../src/csi/protos.js';
import { redact, scrub } from '../../src/csi/redact.js';
import { received } from './wire.js';

const request = received('NodePublishVolume', {
  volume_id: 'volume-1',
  secrets: { UserName: 'backup-user', azurestorageaccountname: 'account1', password: 'hidden-"1"\n', pin: '53' },
  volume_capability: { mount: { fs_type: 'ntfs', mount_flags: ['vers=3.0,Password=hidden-2,seal'] } },
  volume_context: {
    secretName: 'smb-login',
    Secret: JSON.stringify({ 'node.session.auth.username': 'chap-user', 'node.session.auth.password': 'hidden-3' }),
    [ContextKey.tokens]: JSON.stringify({ audience: { token: 'hidden-4' } }),
  },
});

test('a logged request keeps all but its secrets', () => {
  const shown = redact(wireOf('NodePublishVolume').requestType, request);
  expect(JSON.stringify(shown)).not.toMatch(/hidden|backup-user/);
  expect(shown).toMatchObject({
    volume_id: 'volume-1',
    secrets: { password: '[redacted]' },
    volume_capability: { mount: { fs_type: 'ntfs', mount_flags: ['[redacted]'] } },
    volume_context: { secretName: 'smb-login' },
  });
  expect(request.secrets.password).toContain('hidden');
});

test.each(['hidden-"1"', 'hidden-\\"1\\"', btoa('hidden-"1"'), 'hidden-2', 'hidden-3', 'hidden-4'])(
  '%s is scrubbed from a message',
  (secret) => {
    expect(scrub(`<${secret}> and <${secret}>`, request)).toBe('<[redacted]> and <[redacted]>');
  },
);

test('names, short values and everyday words stay in a message', () => {
  const message = 'backup-user, account1, chap-user, smb-login: wrong password (Windows error 53).';
  expect(scrub(message, request)).toBe(message);
  expect(scrub(message, { secrets: { password: 'password' } })).toBe(message);
});
