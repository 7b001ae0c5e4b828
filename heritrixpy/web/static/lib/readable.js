// URLs as people write them. Whatever could mislead, or stand for another URL, stays encoded.

const ESCAPES = /(?:%[89A-F][0-9A-F])+/gi;
const UNSEEN = /\p{Default_Ignorable_Code_Point}/u;
const RIGHT_TO_LEFT =
  "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]";
// Such text changes places with more of it, or with digits, across a slash or the like.
const REORDERED = new RegExp(
  `${RIGHT_TO_LEFT}\\P{L}*[/?&=#.:;]\\P{L}*?(\\d|${RIGHT_TO_LEFT})`,
  "u",
);
// Letters that pass for / . : ! | or an ASCII letter.
const LIKE_ASCII =
  /[\u01c0-\u01c3\u0250-\u036f\u1d00-\u1dbf\u1400-\u167f\u13a0-\u13ff\ua4d0-\ua4ff]/u;
const LIKE_ASCII_IN_A_NAME = /[ıȷĸノ丿一〇]/u;
const LIKE_LATIN = /^[аеорсухіјѕԁһӏԛԝьАВЕКМНОРСТХІЈЅαικνορτυχΑΒΕΖΗΙΚΜΝΟΡΤΥΧ\d_-]+$/u;
const LATIN = /\p{Script=Latin}/u;
const LATINS_KIN = /[\p{Script=Cyrillic}\p{Script=Greek}\p{Script=Armenian}\p{Script=Coptic}]/u;

/** Only letters, marks and digits, each in its one usual form. */
const isPlain = (text) =>
  /^[\p{L}\p{N}][\p{L}\p{M}\p{N}]*$/u.test(text) &&
  text.normalize("NFKC") === text &&
  ![UNSEEN, LIKE_ASCII].some((it) => it.test(text));

const isMixed = (word) => LATIN.test(word) && LATINS_KIN.test(word);

function unescaped(escapes) {
  try {
    const text = decodeURIComponent(escapes);
    return isPlain(text) ? text : escapes;
  } catch {
    return escapes; // It is not UTF-8.
  }
}

function readableWord(word) {
  const text = word.replace(ESCAPES, unescaped);
  return isMixed(text) ? word : text;
}

/** RFC 3492, 6.2. Browsers can only encode. */
function fromPunycode(code) {
  const cut = code.lastIndexOf("-");
  const points = [...code.slice(0, Math.max(cut, 0))].map((it) => it.codePointAt(0));
  let [point, place, bias] = [128, 0, 72];
  for (let at = cut + 1; at < code.length; place++) {
    const start = place;
    for (let weight = 1, k = 36; ; k += 36) {
      const digit = "abcdefghijklmnopqrstuvwxyz0123456789".indexOf(code[at++]);
      if (digit < 0) throw new RangeError("not Punycode");
      const threshold = Math.min(Math.max(k - bias, 1), 26);
      place += digit * weight;
      if (digit < threshold) break;
      weight *= 36 - threshold;
    }
    const length = points.length + 1;
    let delta = Math.floor((place - start) / (start ? 2 : 700));
    delta += Math.floor(delta / length);
    for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
    bias += Math.floor((36 * delta) / (delta + 38));
    point += Math.floor(place / length);
    place %= length;
    points.splice(place, 0, point);
  }
  return String.fromCodePoint(...points);
}

export function readableHost(host) {
  if (!host.includes("xn--")) return host;
  try {
    const decoded = (label) => (label.startsWith("xn--") ? fromPunycode(label.slice(4)) : label);
    const labels = host.split(".").map(decoded);
    const name = labels.join(".");
    const isUnderLatin = LATIN.test(labels.at(-1));
    const isSafe = (it) =>
      /^[\w-]*$/.test(it) ||
      (isPlain(it.replaceAll("-", "")) &&
        !(isMixed(it) || (LATIN.test(it) && LIKE_ASCII_IN_A_NAME.test(it))) &&
        !(isUnderLatin && LIKE_LATIN.test(it)));
    const isSame = new URL(`http://${name}/`).hostname === host;
    return isSame && labels.every(isSafe) && !REORDERED.test(name) ? name : host;
  } catch {
    return host;
  }
}

/** Spaces and ASCII punctuation stay escaped, so the URL's parts and its end are plain to see. */
export function readableUrl(url) {
  const [, scheme, host, rest] = url.match(/^(dns:|[a-z]+:\/\/)([^/:?#]*)(.*)$/s) ?? [];
  if (!scheme) return url;
  const words = rest.replace(/%[0-7][0-9a-f]|(?:[a-z]|%[89a-f][0-9a-f])+/gi, readableWord);
  const text = scheme + readableHost(host) + words;
  return REORDERED.test(text) ? url : text;
}
