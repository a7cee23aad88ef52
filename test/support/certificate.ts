import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const hex = (tag: number, digits: string) => der(tag, Buffer.from(digits, 'hex'));
const time = (offsetMs: number) =>
  der(0x17, Buffer.from(new Date(Date.now() + offsetMs).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, '')));

/** A new self-signed certificate for 127.0.0.1. Node can sign, but has no call that makes one. */
export function loopbackCertificate(): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(hex(6, '2a8648ce3d040302'));
  const commonName = sequence(der(0x31, sequence(hex(6, '550403'), der(0x0c, Buffer.from('wincsi test')))));
  const alternativeName = sequence(hex(6, '551d11'), der(4, sequence(hex(0x87, '7f000001'))));
  const body = sequence(
    der(0xa0, hex(2, '02')),
    hex(2, '01'),
    ecdsaWithSha256,
    commonName,
    sequence(time(-86_400_000), time(86_400_000)),
    commonName,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(alternativeName)),
  );
  const signature = der(3, Buffer.from([0]), sign('sha256', body, privateKey));
  return {
    cert: new X509Certificate(sequence(body, ecdsaWithSha256, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
