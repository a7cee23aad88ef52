/** Control characters, and those that turn or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

function escaped(character: string): string {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Pod names, volume ids and paths are written by others, and must not command the terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** JSON.stringify leaves DEL and the C1 controls as they are. Escaped, they still parse to the same text. */
export function printJson(value: object): void {
  print(...JSON.stringify(value, undefined, 2).split('\n'));
}

export function complain(message: string): void {
  process.stderr.write(`wincsi: ${printable(message)}\n`);
}

/** Lines with the columns aligned. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
