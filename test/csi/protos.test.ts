import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import protobuf from 'protobufjs';
import { expect, onTestFinished, test } from 'vitest';

function contents(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
}

test('the generated types are current (`npm run generate` writes them)', () => {
  const folder = mkdtempSync(join(tmpdir(), 'wincsi-types-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  execFileSync(process.execPath, ['scripts/generate-types.mjs', folder]);
  expect(contents('src/csi/generated')).toEqual(contents(folder));
});

const WIRE = '../shared/data/wire.json';

test("the protos have the specifications' names, numbers, types and secret marks", ({ skip }) => {
  skip(!existsSync(WIRE), "the specifications' tables are not beside this checkout");
  const wire = JSON.parse(readFileSync(WIRE, 'utf8'));
  const root = new protobuf.Root().loadSync(['proto/csi.proto', 'proto/registration.proto'], { keepCase: true });
  const nameOf = (item: protobuf.ReflectionObject | null) => item?.fullName.slice(1);
  const compared: string[] = [];

  function compare(item: protobuf.ReflectionObject) {
    const name = nameOf(item)!;
    if (name === 'google') return;
    compared.push(name);
    if (item instanceof protobuf.Enum) expect({ ...item.values }, name).toEqual(wire.enums[name]);
    if (item instanceof protobuf.Service) {
      const methods = item.methodsArray.map((method) => [
        method.name,
        { request: nameOf(method.resolvedRequestType), response: nameOf(method.resolvedResponseType) },
      ]);
      expect(Object.fromEntries(methods), name).toEqual(wire.services[name]);
    }
    if (item instanceof protobuf.Type) {
      const fields = item.fieldsArray.map((field) => [
        field.name,
        {
          id: field.id,
          type: nameOf(field.resolvedType) ?? field.type,
          mapKey: field instanceof protobuf.MapField ? field.keyType : undefined,
          repeated: field.repeated || undefined,
          oneof: field.partOf?.name,
          // We hide the mount options too, which the specification only warns about.
          secret: field.name === 'mount_flags' ? undefined : field.getOption('debug_redact'),
        },
      ]);
      expect(Object.fromEntries(fields), name).toEqual(wire.messages[name]);
    }
    if (item instanceof protobuf.Namespace) item.nestedArray.forEach(compare);
  }

  root.resolveAll().nestedArray.forEach(compare);
  expect(compared).toEqual(
    expect.arrayContaining(['csi.v1.Identity', 'csi.v1.Node', 'pluginregistration.Registration']),
  );
});
