"""The normalizer's speed beside its peers, and on adversarial text: python benchmarks/normalizer.py

The peers need none of their heavy dependencies here. Install them separately, and add `peers` to PYTHONPATH:

    pip install --target peers --no-deps amnlp fidel-tools nlpta etnltk amharicNLP amseg
    pip install --target peers textsearch emoji
"""

import argparse
import importlib
import importlib.util
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from types import ModuleType

from amharic_hate import Normalizer, clean, normalize
from amharic_hate.data import read_text
from amharic_hate.text.language import extract_amharic
from amharic_hate.text.reading import Reader

TextFunction = Callable[[str], object]

MAX_REPEATED_SECONDS = 0.15  # slower cases run once
ADVERSARIAL_UNITS = [
    "<",
    '<a "',
    "ሐ",
    ".",
    ":",
    "፡",
    "#",
    "ሰ.",
    "ሰ ",
    "ሰላ",
    "a ",
    "\u200d",
    "http://",
    "http://(",
    "a.",
]


def import_peer_module(name: str) -> ModuleType:
    """Import a peer's module without running its package's __init__, which fails or needs heavy packages."""
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package)
    if spec is None:
        sys.exit(f"{package} is not installed\n\n{__doc__}")
    sys.modules.setdefault(package, importlib.util.module_from_spec(spec))
    return importlib.import_module(name)


def load_packages() -> dict[str, tuple[TextFunction, TextFunction | None]]:
    """Return each package's function that normalizes, and its function that cleans and normalizes."""
    amnlp = import_peer_module("amnlp.normalization.normalizer").AmharicNormalizer()
    amseg = import_peer_module("amseg.amharicNormalizer").AmharicNormalizer
    nlpta, nlpta_clean = (
        import_peer_module("nlpta.normalization"),
        import_peer_module("nlpta.preprocessing.cleaning").clean_text,
    )
    resources = import_peer_module("amharicNLP.resources")
    letters, cleaner = resources.AmharicNormalizer(), resources.AmharicCleaner()
    etnltk = import_peer_module("etnltk.lang.am")
    fidel_tools = importlib.import_module("fidel_tools")
    fidel = fidel_tools.Pipeline(fidel_tools.get_amharic_pack())
    return {
        "amharic-hate": (normalize, clean),
        "amnlp": (amnlp.normalize, None),  # its normalize_and_strip drops seven marks and nothing else
        "fidel-tools": (fidel.normalize, lambda text: fidel.normalize(fidel.lex_analyze(text))),
        "nlpta": (nlpta.normalize_characters, lambda text: nlpta.normalize_characters(nlpta_clean(text))),
        "etnltk": (etnltk.normalize_char, lambda text: etnltk.normalize_char(etnltk.clean_amharic(text))),
        "amharicNLP": (
            letters.normalize,
            lambda text: letters.normalize(cleaner.remove_noise(cleaner.remove_html(text))),
        ),
        "amseg": (amseg.normalize, None),
    }


def measure_seconds(function: TextFunction, texts: list[str]) -> float:
    """Return the CPU time of one call for each text."""
    start_time = time.process_time()
    for text in texts:
        function(text)
    return time.process_time() - start_time


def report_throughput(repeat_count: int) -> None:
    """Print each package's best throughput. Runs are interleaved, so that load affects all packages alike."""
    posts = read_text(["ranlp2023:train", "afrisenti"])
    large_text = "\n".join(posts)
    megabytes = len(large_text.encode()) / 1e6
    cases = [
        (name, function, texts)
        for name, functions in load_packages().items()
        for function in filter(None, functions)
        for texts in (posts, [large_text])
    ]
    timings = [measure_seconds(function, texts) for _, function, texts in cases]
    for _ in range(repeat_count):
        for index, (_, function, texts) in enumerate(cases):
            if timings[index] < MAX_REPEATED_SECONDS:
                timings[index] = min(timings[index], measure_seconds(function, texts))
    rates = defaultdict(list)
    for (name, _, _), seconds in zip(cases, timings, strict=True):
        rates[name].append(megabytes / seconds)
    print(f"MB of UTF-8 a second, on {len(posts):,} tweets ({megabytes:.1f} MB)")
    print(f"{'':14}{'normalize':>12}{'one text':>12}{'clean':>12}{'one text':>12}")
    for name, package_rates in rates.items():
        print(f"{name:14}" + "".join(f"{rate:12.1f}" for rate in package_rates))


def report_worst_case(byte_count: int) -> None:
    """Print the time on the slowest adversarial text, at a tenth of `byte_count` and at `byte_count`."""
    all_steps = Normalizer(**{name: True for name, value in Normalizer().settings.items() if value is False})
    reader = Reader({})
    functions: dict[str, TextFunction] = {
        "normalize": normalize,
        "clean": clean,
        "clean, every step": all_steps.clean,
        "reading": lambda text: reader.read(extract_amharic([text])[0]),
    }
    print(f"\nSeconds on the slowest adversarial text, at {byte_count // 10:,} and {byte_count:,} bytes")
    for name, function in functions.items():
        timings = [
            max(
                measure_seconds(function, [unit * (size // len(unit.encode()))]) for unit in ADVERSARIAL_UNITS
            )
            for size in (byte_count // 10, byte_count)
        ]
        print(f"{name:20}{timings[0]:8.3f}{timings[1]:8.3f}")


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--adversarial-bytes", type=int, default=1_000_000)
    args = parser.parse_args()
    report_throughput(args.repeats)
    report_worst_case(args.adversarial_bytes)


if __name__ == "__main__":
    main()
