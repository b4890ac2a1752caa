"""Accuracy and speed of language identification and Reader: python benchmarks/reading.py [dev|test]

`dev` uses the dev splits and the even rows of the other corpora, on which the weights were fitted. `test`
uses the test splits and the odd rows. The disguises and romanization styles are synthetic.
Selecting the Latin-script Amharic phrases needs symspellpy's English dictionary.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from importlib.resources import files

from amharic_hate.data import read_text
from amharic_hate.features.preprocessor import MODEL_NORMALIZER_OPTIONS
from amharic_hate.text.disguises import DISGUISES, ROMANIZATIONS
from amharic_hate.text.language import extract_amharic, why_unreadable
from amharic_hate.text.reading import Reader

TIGRINYA_SPELLINGS = str.maketrans("አሀህእቀቅከክ", "ኣሓሕዕቐቕኸኽ")
BATCH_SIZES = (1, 100, 15_000)


def compute_word_f1(expected_texts: list[str], actual_texts: list[str]) -> float:
    """Return the F1 of the bags of words, micro-averaged over texts."""
    pairs = zip(expected_texts, actual_texts, strict=True)
    counts = [(Counter(expected.split()), Counter(actual.split())) for expected, actual in pairs]
    return 2 * sum((a & b).total() for a, b in counts) / sum(a.total() + b.total() for a, b in counts)


def compute_decline_rate(posts: list[str]) -> float:
    """Return the proportion of `posts` that are declined."""
    return sum(reason is not None for reason in why_unreadable(posts)) / len(posts)


def find_latin_phrases(posts: list[str]) -> list[str]:
    """Return the Latin-script phrases of three or more words, at least 60% of which are not English."""
    dictionary = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    english = {*dictionary.split()[::2], "pls", "plz", "guys", "pdf", "tnx", "wifi", "im", "dont"}
    phrases = []
    for post in posts:
        for phrase in re.findall("[A-Za-z][ -~’]*[A-Za-z]", re.sub(r"[@#]\w+|http\S+", "\n", post)):
            words = re.findall("[a-z]{2,}", phrase.lower())
            if len(words) >= 3 and sum(word not in english for word in words) >= 0.6 * len(words):
                phrases.append(phrase)
    return list(dict.fromkeys(phrases))


def report_disguises(posts: list[str], sample: list[str]) -> None:
    """Print how often Reader changes real posts, and how well it recovers disguised ones."""
    reader = Reader({})
    clean_many = reader.normalizer.clean_many
    changed_count = sum(a != b for a, b in zip(clean_many(posts), reader.read(posts), strict=True))
    print(f"{len(posts):,} real posts: {changed_count / len(posts):.1%} changed by Reader")
    print("\ndisguise        word F1: clean   read  declined")
    for name, disguise in (DISGUISES | ROMANIZATIONS).items():
        rng = random.Random(0)
        disguised = [disguise(post, rng) for post in sample]
        clean_f1 = compute_word_f1(clean_many(sample), clean_many(disguised))
        read_f1 = compute_word_f1(reader.read(sample), reader.read(disguised))
        print(f"{name:24}{clean_f1:6.3f}{read_f1:7.3f}{compute_decline_rate(disguised):10.1%}")


def report_languages(posts: list[str], sample: list[str], rows: slice) -> None:
    """Print the decline rate by language, and how well the Amharic part of mixed posts is extracted."""
    foreign = {
        "Tigrinya": read_text(["afrisenti-tigrinya"])[rows],
        "Oromo": read_text(["ethioemo-oromo"])[rows],
        "English": read_text(["davidson2017"])[rows][:3000],
    }
    groups = {
        "Amharic": posts,
        "Amharic spelled as Tigrinya": [post.translate(TIGRINYA_SPELLINGS) + " ኣብ እዩ ቐ" for post in sample],
        "Latin-script Amharic": find_latin_phrases(read_text(["questions:test", "questions:train"])[rows]),
    }
    print("\ndeclined")
    for name, texts in (groups | foreign).items():
        print(f"{name:28}{compute_decline_rate(texts):7.1%} of {len(texts):,}")

    print("\nAmharic joined with   declined  word F1 of the extracted part")
    reader, rng = Reader({"keep_latin": True}), random.Random(0)
    for name, texts in foreign.items():
        mixed = [" ".join(rng.sample([post, rng.choice(texts)], 2)) for post in sample]
        word_f1 = compute_word_f1(reader.read(sample), reader.read(extract_amharic(mixed)[0]))
        print(f"{name:22}{compute_decline_rate(mixed):8.1%}{word_f1:9.3f}")


def measure_microseconds(function: Callable[[list[str]], object], posts: list[str], batch_size: int) -> float:
    """Return the CPU time per post of one pass."""
    start_time = time.process_time()
    for start in range(0, len(posts), batch_size):
        function(posts[start : start + batch_size])
    return (time.process_time() - start_time) / len(posts) * 1e6


def report_speed() -> None:
    """Print the time per post. Each batch size gets posts that no earlier call has seen."""
    posts = read_text(["ranlp2023:train", "trac2024:train", "afrisenti"])
    random.Random(0).shuffle(posts)
    reader = Reader(MODEL_NORMALIZER_OPTIONS)
    functions = {"clean_many": reader.normalizer.clean_many, "Reader.read": reader.read}
    subsets = [posts[2000:5000], posts[5000:10_000], posts[10_000:25_000]]
    print(f"\n{'microseconds a post':20}" + "".join(f"{size:8,}" for size in BATCH_SIZES))
    for name, function in (functions | {"extract_amharic": extract_amharic}).items():
        function([*posts[:2000], "selam wendme"])  # loads the tables
        timings = map(measure_microseconds, [function] * len(subsets), subsets, BATCH_SIZES)
        print(f"{name:20}" + "".join(f"{timing:8.1f}" for timing in timings))


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", nargs="?", choices=["dev", "test"], default="test")
    parser.add_argument("--sample-size", type=int, default=500, help="posts to disguise and mix")
    parser.add_argument("--speed-only", action="store_true")
    args = parser.parse_args()
    report_speed()
    if not args.speed_only:
        posts = read_text([f"ranlp2023:{args.split}", f"trac2024:{args.split}"])
        sample = random.Random(0).sample(posts, args.sample_size)
        report_disguises(posts, sample)
        report_languages(posts, sample, slice(int(args.split == "test"), None, 2))


if __name__ == "__main__":
    main()
