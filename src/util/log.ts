type Write = (fields: object, message: string) => void;

/** The part of a pino logger that the layers use. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}
