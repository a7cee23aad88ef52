import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { examineDisk, examinePartition } from '../../src/host/contents/index.js';

const KiB = 2 ** 10;
const MiB = 2 ** 20;
const GiB = 2 ** 30;

/** A disk of zeros but for `writes`, as strict as Windows about whole sectors. */
function disk(sizeBytes, writes = [], sectorBytes = 512) {
  const reads = [];
  const read = async (offset, length) => {
    if (offset % sectorBytes || length % sectorBytes || offset < 0 || offset + length > sizeBytes) {
      throw new Error(`bad read of ${length} at ${offset}`);
    }
    reads.push(length);
    const bytes = Buffer.alloc(length);
    for (const [at, data] of writes) {
      if (at >= offset && at < offset + length) Buffer.from(data, 'latin1').copy(bytes, at - offset);
    }
    return bytes;
  };
  return {
    reads,
    whole: (style = 'RAW') => examineDisk(read, { sizeBytes, sectorBytes, style }),
    from: (offset, size = sizeBytes - offset) => examinePartition(read, { offset, sizeBytes: size, sectorBytes }),
  };
}

function refsBoot(sizeBytes) {
  const boot = Buffer.alloc(512);
  boot.write('ReFS', 3);
  boot.write('FSRS', 0x10);
  boot.writeBigUInt64LE(BigInt(sizeBytes / 512), 0x18);
  boot.writeUInt32LE(512, 0x20);
  return boot;
}

describe('the blank proof', () => {
  const geometry = fc.record({
    sectorBytes: fc.constantFrom(512, 4096),
    sectors: fc.oneof(fc.integer({ min: 1, max: 80_000 }), fc.integer({ min: 1, max: 2 ** 36 })),
    where: fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true }),
    byte: fc.integer({ min: 1, max: 255 }),
  });
  const pick = (from, sizeBytes, where) => {
    const start = from >= 0 && from < sizeBytes ? from : Math.max(0, sizeBytes - 4 * MiB);
    const length = Math.min(4 * MiB, sizeBytes - start);
    return start + Math.min(length - 1, Math.floor(where * length));
  };

  it('finds one stray byte in any window of any disk', async () => {
    const window = fc.constantFrom(0, 16 * MiB, 32 * MiB, 128 * MiB, -1);
    const style = fc.constantFrom('RAW', 'MBR', 'GPT');
    await fc.assert(
      fc.asyncProperty(geometry, window, style, async ({ sectorBytes, sectors, where, byte }, from, style) => {
        const size = sectors * sectorBytes;
        const offset = pick(from, size, where);
        expect(await disk(size, [], sectorBytes).whole(style)).toEqual({ kind: 'blank' });
        expect(await disk(size, [[offset, [byte]]], sectorBytes).whole(style)).toEqual({ kind: 'unknown', offset });
      }),
      { seed: 3, numRuns: 60 },
    );
  });

  it('finds one stray byte at either end of any partition, and none outside it', async () => {
    await fc.assert(
      fc.asyncProperty(geometry, fc.constantFrom(0, -1), async ({ sectorBytes, sectors, where, byte }, from) => {
        const size = sectors * sectorBytes;
        const offset = MiB + pick(from, size, where);
        const neighbours = [MiB - 1, MiB + size].map((at) => [at, [byte]]);
        const examine = (writes) => disk(size + 2 * MiB, writes, sectorBytes).from(MiB, size);
        expect(await examine(neighbours)).toEqual({ kind: 'blank' });
        expect(await examine([[offset, [byte]]])).toEqual({ kind: 'unknown', offset });
      }),
      { seed: 3, numRuns: 60 },
    );
  });

  it('reads 20 MiB at most, and no sector twice', async () => {
    for (const size of [MiB, 6 * MiB, 4096 * GiB]) {
      const { whole, reads } = disk(size);
      await whole();
      expect(reads.reduce((a, b) => a + b)).toBe(Math.min(size, 20 * MiB));
    }
  });

  it('throws on a read that fails or falls short', async () => {
    const shape = { offset: 0, sizeBytes: GiB, sectorBytes: 512, style: 'RAW' };
    const failsAtTheEnd = async (offset, length) => {
      if (offset > GiB / 2) throw new Error('I/O error');
      return Buffer.alloc(length);
    };
    for (const examine of [examineDisk, examinePartition]) {
      await expect(examine(failsAtTheEnd, shape)).rejects.toThrow('I/O error');
      await expect(examine(async (_, length) => Buffer.alloc(length - 512), shape)).rejects.toThrow(/Cannot tell/);
    }
  });

  it.each([{ sizeBytes: 0 }, { sizeBytes: NaN }, { sectorBytes: 0 }, { sectorBytes: 520 }, { offset: 100 }])(
    'does not call %o blank',
    async (fault) => {
      const partition = { offset: 0, sizeBytes: GiB, sectorBytes: 512, ...fault };
      await expect(examinePartition(async (_, n) => Buffer.alloc(n), partition)).rejects.toThrow(/Cannot tell/);
    },
  );

  it('does not let a GPT header claim data as its entries', async () => {
    const header = Buffer.alloc(92);
    header.write('EFI PART');
    [1, 0, 34, 2_000_000].forEach((sector, i) => header.writeBigUInt64LE(BigInt(sector), 24 + 8 * i));
    header.writeBigUInt64LE(2048n, 72);
    header.writeUInt32LE(128, 80);
    header.writeUInt32LE(128, 84);
    const writes = [
      [512, header],
      [MiB + 100, 'x'],
    ];
    expect((await disk(GiB, writes).whole('GPT')).kind).toBe('unknown');
  });
});

// No tool on Linux makes ReFS.
describe('ReFS', () => {
  it('belongs to Windows while its boot sector is intact', async () => {
    const { from, whole } = disk(GiB + MiB, [[MiB, refsBoot(GiB)]]);
    expect(await from(MiB)).toEqual({ kind: 'windows', name: 'ReFS' });
    expect(await whole()).toEqual({ kind: 'foreign', name: 'ReFS that lacks its partition table' });
  });

  it.each([
    ['its backup boot sector', GiB - 512, refsBoot(GiB)],
    ['its superblock', 120 * KiB, 'SUPB\x02\0\0\0'],
    ['a boot sector without its fields', 3, 'ReFS'],
  ])('is damaged when only %s is left', async (_, offset, data) => {
    expect(await disk(GiB, [[offset, data]]).from(0)).toEqual({ kind: 'foreign', name: 'damaged ReFS' });
  });
});

describe('signatures with no tool here to make or check them', () => {
  it.each([
    [/BitLocker/, 3, '-FVE-FS-'],
    [/ZFS/, 128 * KiB + 5 * KiB, '\x0c\xb1\xba'],
    [/ZFS/, GiB - 100 * KiB, '\0\0\0\0\0\xba\xb1\x0c'],
    [/bcache/, 4120, Buffer.from('c68573f64e1a45ca8265f57f48ba6d81', 'hex')],
    [/Oracle ASM/, 32, 'ORCLDISK'],
    [/exFAT/, 3, 'EXFAT   '],
  ])('names %s', async (name, offset, data) => {
    const { whole, from } = disk(GiB, [[offset, data]]);
    for (const found of [await whole(), await from(0)]) {
      expect(found).toEqual({ kind: 'foreign', name: expect.stringMatching(name) });
    }
  });
});
