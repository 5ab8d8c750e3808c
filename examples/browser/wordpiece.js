// BERT's tokenizer, for a vocabulary in lower case.

/** MiniLM's tokenizer.json cuts a text to this many. */
const MOST_TOKENS = 128;
const LONGEST_WORD = 100;
/** Each punctuation mark and Chinese character is a word. */
const ALONE = /[\p{P}!-/:-@[-`{-~\p{Unified_Ideograph}]/gu;
/** Accents, and control characters that are not spaces. */
const DROPPED = /\p{Mn}|\ufffd|(?![\t\n\r])\p{C}/gu;

/** Takes the longest known piece each time. */
function piecesOf(word, vocabulary) {
  const pieces = [];
  for (let start = 0, end = word.length; start < word.length; end--) {
    if (end === start || word.length > LONGEST_WORD) return ["[UNK]"];
    const piece = (start ? "##" : "") + word.slice(start, end);
    if (vocabulary.has(piece)) {
      pieces.push(piece);
      [start, end] = [end, word.length + 1];
    }
  }
  return pieces;
}

export function tokenize(text, vocabulary) {
  const plain = text.normalize("NFD").replace(DROPPED, "").toLowerCase();
  const words = plain.replace(ALONE, " $& ").split(/\s+/);
  const pieces = words.flatMap((word) => piecesOf(word, vocabulary));
  return ["[CLS]", ...pieces.slice(0, MOST_TOKENS - 2), "[SEP]"];
}
