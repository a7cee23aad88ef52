/** The part of a disk that is being read. What is drawn outside it is dropped, so a disk's size costs nothing. */
export class Window {
  constructor(
    private readonly bytes: Buffer,
    private readonly start: number,
  ) {}

  /** The same window, with offsets counted from `origin`. */
  from(origin: number): Window {
    return new Window(this.bytes, this.start - origin);
  }

  put(offset: number, source: Buffer): void {
    const [from, to] = this.#clip(offset, source.length);
    if (from < to) source.copy(this.bytes, from, from + this.start - offset);
  }

  fill(offset: number, length: number, byte: number): void {
    const [from, to] = this.#clip(offset, length);
    if (from < to) this.bytes.fill(byte, from, to);
  }

  #clip(offset: number, length: number): [number, number] {
    return [Math.max(0, offset - this.start), Math.min(this.bytes.length, offset + length - this.start)];
  }
}
