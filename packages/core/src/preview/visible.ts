const JOINING_SCRIPTS = [
  "Arab",
  "Syrc",
  "Mong",
  "Deva",
  "Beng",
  "Guru",
  "Gujr",
  "Orya",
  "Taml",
  "Telu",
  "Knda",
  "Mlym",
  "Sinh",
]
const JOINING = `[${JOINING_SCRIPTS.map((script) => `\\p{scx=${script}}`).join("")}]`
const PICTURE = String.raw`\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?`

/** Invisible characters where they are part of correct spelling: in a Persian or Indic word, an emoji or a flag. */
const SPELLING = [
  String.raw`(?<=${JOINING})[\u200c\u200d](?=${JOINING})`,
  String.raw`(?<=${PICTURE})\u200d(?=\p{Extended_Pictographic})`,
  String.raw`(?<=\p{Extended_Pictographic})\ufe0f|(?<=[\d#*])\ufe0f(?=\u20e3)`,
  String.raw`(?<=\u{1f3f4})\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f}`,
].join("|")

const SUSPECT = String.raw`[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`

let invisible: RegExp | undefined

const escaped = (char: string): string =>
  char
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("")

/** Spells out line breaks, control characters and direction overrides, so that text cannot pose as anything else. */
export function visible(text: string): string {
  if (/^[ -~]*$/.test(text)) return text
  invisible ??= new RegExp(`(?=${SUSPECT})(?:(${SPELLING})|.)`, "gsu")
  return text.replace(invisible, (char, spelling?: string) => spelling ?? escaped(char))
}

const SHORTENED = " … [shortened: "
export const UNSEEN_BUT_SENT = "WILL BE SENT but are not shown"

/** The start of a text that is already visible, with no half of a character or of an escape at its end. */
const startOfVisible = (text: string, room: number): string =>
  text.slice(0, Math.max(0, room)).replace(/[\ud800-\udbff]$|\\u[\da-f]{0,3}$/, "")

/** The text made visible, in `room` characters and a note of what is left out. `goesOn` says that the text is itself only a start. */
export function shortened(
  text: string,
  room: number,
  hidden = "are not shown",
  goesOn = text.includes(SHORTENED),
): string {
  const start = visible(text.length > room + 1 ? text.slice(0, room + 1) : text)
  if (start.length <= room) return start
  const shown = startOfVisible(start, room)
  const left = start.length - shown.length + Math.max(0, text.length - room - 1)
  return `${shown}${SHORTENED}${goesOn ? "at least " : ""}${left} more characters ${hidden}]`
}

/** The text made visible, in `room` characters of which the last is a mark if it was cut. */
export function clipped(text: string, room: number): string {
  const start = visible(text.slice(0, room + 1))
  return start.length <= room ? start : `${startOfVisible(start, room - 1)}…`
}
