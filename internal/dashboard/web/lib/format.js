const exact = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} value */
export const count = (value) => exact.format(value);

/** @param {number} value */
export const short = (value) => compact.format(value);

/** @param {string | number} time */
export const clock = (time) => clockFormat.format(new Date(time));

/**
 * @param {number} value
 * @param {string} noun
 */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * Writes seconds in their two largest units.
 * @param {number} seconds
 */
export function duration(seconds) {
  const whole = Math.floor(seconds);
  if (seconds < 10) return `${Number(Math.max(seconds, 0).toFixed(seconds < 1 ? 2 : 1))}s`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
  return `${Math.floor(whole / 86400)}d ${Math.floor(whole / 3600) % 24}h`;
}

/** @param {string} time */
export const secondsSince = (time) => (Date.now() - Date.parse(time)) / 1000;

/** @param {string} time */
export const ago = (time) => `${duration(Math.round(secondsSince(time)))} ago`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB"][power]}`;
}

/**
 * Spells out control characters, and those that would reorder the text around them.
 * @param {string} text
 */
export function plain(text) {
  return text.replace(/\r\n/g, "\n").replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/**
 * Indents JSON, and leaves other text as it is. It moves only white space, because parsing and writing the value
 * again would round large ids and reorder keys.
 * @param {string} text
 */
export function indent(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (word) => {
    if (word === "{" || word === "[") depth++;
    if (word === "}" || word === "]") depth--;
    if (word === "{" || word === "[" || word === ",") return word + newline();
    if (word === "}" || word === "]") return newline() + word;
    return word === ":" ? ": " : word.trim();
  });
}

/**
 * Writes bytes as hexdump does.
 * @param {string} base64
 */
export function hexDump(base64) {
  const bytes = atob(base64);
  return Array.from({ length: Math.ceil(bytes.length / 16) }, (_, row) => {
    const part = bytes.slice(row * 16, row * 16 + 16);
    const hex = [...part].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");
    return `${(row * 16).toString(16).padStart(6, "0")}  ${hex.padEnd(47)}  ${part.replace(/[^ -~]/g, ".")}`;
  }).join("\n");
}
