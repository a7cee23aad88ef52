import { printable } from '../terminal.js';

const WIDTH = 100;
const INDENT = '   ';
const STYLES = { bold: 1, dim: 2, green: 32, yellow: 33 } as const;

function wrap(words: string[], width: number): string[] {
  const lines: string[] = [];
  for (const word of words) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Tells the story, and only what has proved true. */
export class Narrator {
  readonly #colours = process.stdout.isTTY && process.stdout.hasColors();
  #chapters = 0;
  #ran: string[] = [];
  claims = 0;

  /** Notes a pipeline, to be shown under the next claim. */
  ran(steps: string[]): void {
    this.#ran.push(steps.join(' | '));
  }

  say(text: string, style?: keyof typeof STYLES): void {
    for (const line of wrap(text.split(' '), WIDTH)) this.#write('', line, style);
  }

  chapter(title: string): void {
    this.#write('', '');
    this.#write('', `${++this.#chapters}. ${title}`, 'bold');
  }

  /** Something that happens to the node from outside. */
  event(text: string): void {
    this.#paragraph('* ', text.split(' '));
  }

  /** Ends the demo if it is not so. `quote` is wincsi's own message. */
  claim(text: string, isTrue: boolean, quote?: string): void {
    if (!isTrue) throw new Error(`The demo failed, because this is not so: ${text}${quote ? ` (${quote})` : ''}`);
    this.claims += 1;
    this.#paragraph(`${this.#styled('✓', 'green')} `, text.split(' '));
    if (quote !== undefined) this.#paragraph('    ', quote.split(' '), 'yellow', '    ');
    const pipelines = [...new Set(this.#ran)].map((pipeline, index, all) => {
      const times = this.#ran.filter((each) => each === pipeline).length;
      return `${pipeline}${times > 1 ? ` ×${times}` : ''}${index < all.length - 1 ? ';' : ''}`;
    });
    this.#paragraph(this.#styled('    PS> ', 'dim'), pipelines, 'dim', '        ');
    this.#ran = [];
  }

  show(lines: string[]): void {
    for (const line of lines) this.#write(INDENT, line);
  }

  /** Whether anything has run since the last claim. */
  get ranNothing(): boolean {
    return this.#ran.length === 0;
  }

  #paragraph(mark: string, words: string[], style?: keyof typeof STYLES, hanging = '  '): void {
    wrap(words, WIDTH - INDENT.length - hanging.length).forEach((line, index) =>
      this.#write(INDENT + (index === 0 ? mark : hanging), line, style),
    );
  }

  #write(prefix: string, text: string, style?: keyof typeof STYLES): void {
    process.stdout.write(`${prefix}${this.#styled(printable(text), style)}\n`);
  }

  #styled(text: string, style?: keyof typeof STYLES): string {
    return style && this.#colours ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  }
}
