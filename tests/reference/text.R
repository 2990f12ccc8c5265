# Tokens, stems and stop words from tokenizers, SnowballC and stopwords. Run from this folder.
stringi::stri_locale_set("en_US")  # the C locale has other rules for full stops and colons

documents <- c(
  "I've tried 3 brands; this one's the BEST -- and only $4.99/lb (2,000 sold)!",
  "Tasted stale.<br /><br />Ordered from www.example.com at 10:30, e.g. 007 or 1.0...",
  "Don’t buy: generously sweetened, caresses & ponies, relational agreed_upon __ _ a1 1a",
  "Mail me@example.org #tea @shop https://example.com/a?b=1\tnow\nplease  twice",
  "Café naïve cafe\u0301 Straße İstanbul ΟΔΟΣ ½ m² Ⅳ ★ 😀 👩‍👩‍👧 🇫🇷",
  "Les enfants mangeaient d'excellentes pommes, n'est-ce pas ?",
  "Очень вкусный чай, купили ещё две пачки.",
  "我喜欢吃苹果，但是这个不好吃。",
  "私はりんごが好きです。コーヒーも飲みます。",
  "ฉันชอบกินข้าวผัด มากที่สุด",
  "이 차는 정말 맛있어요",
  "मुझे यह चाय बहुत पसंद है।",
  "هٰذا الشاي لذيذ جدًا ١٢٣",
  "צה״ל אוהב תה",
  "one",
  "?!"
)
words <- tokenizers::tokenize_words(documents)
checksum <- function(rows) {
  writeLines(vapply(rows, paste, "", collapse = " "), path <- tempfile())
  unname(tools::md5sum(path))
}
reviews <- tokenizers::tokenize_words(read.csv("../data/fine_foods.csv.gz")$review)
calls <- list(
  fine_foods = list(c(checksum(reviews), checksum(lapply(reviews, SnowballC::wordStem)))),
  words = words,
  cased = tokenizers::tokenize_words(documents, lowercase = FALSE),
  punctuation = tokenizers::tokenize_words(documents, strip_punct = FALSE),
  no_numbers = tokenizers::tokenize_words(documents, strip_numeric = TRUE),
  characters = tokenizers::tokenize_characters(documents),
  all_characters = tokenizers::tokenize_characters(documents, strip_non_alphanum = FALSE),
  ngrams = tokenizers::tokenize_ngrams(documents, n = 3, n_min = 2, stopwords = c("the", "and")),
  shingles = tokenizers::tokenize_character_shingles(documents),
  porter = lapply(words, SnowballC::wordStem),
  russian = lapply(words, SnowballC::wordStem, language = "russian"),
  texts = list(documents, stopwords::stopwords("en"))
)

quoted <- function(x) {
  x <- stringi::stri_replace_all_fixed(x[!is.na(x)], c("\t", "\n"), c("\\t", "\\n"), vectorize_all = FALSE)
  paste0("[", paste(sprintf('"%s"', x), collapse = ","), "]")
}
entries <- vapply(calls, function(rows) paste(vapply(rows, quoted, ""), collapse = ",\n"), "")
writeLines(c("{", paste(sprintf('"%s": [\n%s]', names(calls), entries), collapse = ",\n"), "}"), "text.json")
