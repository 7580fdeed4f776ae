// Numbers, times and the hub's messages, as people read them.

export const number = (value, digits = 0) =>
  value.toLocaleString(undefined, { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const count = (amount, noun) => `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;

export function duration(seconds, digits = seconds < 10 ? 1 : 0) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${number(seconds * 1000, seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${number(seconds, digits)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600, 1)} h`;
}

export function moment(text) {
  const time = new Date(text);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/** Capitalises a first word, unless it is an address or the name of a setting. */
export const sentence = (text) => text.replace(/^[a-z]+(?= |$)/, (word) => word[0].toUpperCase() + word.slice(1));

/** Why a camera is offline, without the address that the hub puts first. */
export const causeOf = ({ reason, source }) => sentence(reason.replace(`${source}: `, ""));

/** Like "Zone 3": the first that none of `named` has. */
export function unusedName(named, noun) {
  let number = 1;
  while (named.some(({ name }) => name === `${noun} ${number}`)) number++;
  return `${noun} ${number}`;
}
