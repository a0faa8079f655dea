// Times, lengths of time and figures as text. Times are in UTC, as in every other answer of tidelog's.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** @typedef {string | number} Time RFC 3339, or milliseconds since the epoch. */

/** @param {Time} time */
export const millis = (time) => new Date(time).getTime();

/** For a URL or the API. @param {Time} time */
export const iso = (time) => new Date(time).toISOString().replace(".000Z", "Z");

/** @param {Time} time */
const date = (time) => iso(time).slice(0, 10);

/** @param {Time} time */
const clock = (time) => iso(time).slice(11, 19);

/** @param {Time} time */
export const stamp = (time) => `${date(time)} ${clock(time)}`;

/** Without its date, if that is the date of `near`. @param {Time} time @param {Time} [near] */
export const briefStamp = (time, near) => (near && date(time) === date(near) ? clock(time) : stamp(time));

/** The `near` of a period: none, unless it lies within one day. @param {{since: Time, until: Time}} period */
export const dayOf = ({ since, until }) => (date(since) === date(millis(until) - 1) ? since : undefined);

const monthAndDay = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** On a time axis. @param {number} time */
export const tick = (time) => (time % DAY === 0 ? monthAndDay.format(time) : clock(time).replace(/:00$/, ""));

/** @param {{since: Time, until: Time}} period */
export function periodText({ since, until }) {
  return `${stamp(since)} to ${briefStamp(until, since)} UTC · ${duration(millis(until) - millis(since))}`;
}

/** In its two largest units. @param {number} length In milliseconds. @returns {string} */
export function duration(length) {
  if (length < 0) return `−${duration(-length)}`;
  if (length < SECOND) return length < 0.5 ? "0s" : `${Math.round(length)}ms`;
  if (length < MINUTE) return `${figure(length / SECOND, 1)}s`;
  const pair = (/** @type {number} */ unit, /** @type {number} */ per, /** @type {string} */ names) => {
    const small = Math.round(length / unit);
    return `${Math.floor(small / per)}${names[0]}${small % per ? ` ${small % per}${names[1]}` : ""}`;
  };
  if (length < HOUR) return pair(SECOND, 60, "ms");
  return length < 2 * DAY ? pair(MINUTE, 60, "hm") : pair(HOUR, 24, "dh");
}

/** @type {Intl.NumberFormat[]} */
const formats = [];

/** @param {number} number */
export function figure(number, places = Math.abs(number) < 100 ? 2 : 0) {
  formats[places] ??= new Intl.NumberFormat("en", { maximumFractionDigits: places });
  return formats[places].format(number);
}

const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** In the provider's currency, which has no name here. @param {number} amount */
export const money = (amount) => cents.format(amount);

/** @param {import("./answers.js").Bill} bill */
export function costOf({ cost, unpriced_hours }) {
  return cost === null ? "no price" : `${unpriced_hours > 1e-6 ? "≥ " : ""}${money(cost)}`;
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => (whole > 0 ? `${Math.round((100 * part) / whole)}%` : "–");

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${figure(number, 0)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} change @param {(size: number) => string} write */
export const signed = (change, write) => `${change < 0 ? "−" : "+"}${write(Math.abs(change))}`;

/** @param {string} text */
export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Each resource's name and unit, and how many of the API's units make one. */
export const RESOURCES = {
  millicores: { name: "CPU", unit: "cores", per: 1000 },
  memory: { name: "Memory", unit: "GiB", per: 2 ** 30 },
  gpus: { name: "GPU", unit: "GPUs", per: 1 },
};
