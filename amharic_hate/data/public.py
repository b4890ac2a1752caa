"""The public corpora: pinned URLs, checksums, credits and file parsers."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from amharic_hate.constants import HATE, NORMAL, OFFENSIVE
from amharic_hate.data.download import RemoteFile
from amharic_hate.data.pages import compute_pages_digest, extract_paragraphs, iter_archived_pages
from amharic_hate.errors import UserError

_RAW = "https://raw.githubusercontent.com"
_UHH = f"{_RAW}/uhh-lt/AmharicHateSpeech/6b1338c90d59e0a0d7dfc886b675c8dbfd8d1289/Data"
_AFRISENTI = f"{_RAW}/afrisenti-semeval/afrisent-semeval-2023/5aec3cfcf87b59f885e98641f72e52182776429d/data"
_DAVIDSON = f"{_RAW}/t-davidson/hate-speech-and-offensive-language/cb50f7e9eb855a99abc51423bf40df0e26d6fe30"
_ENH = "https://github.com/geezorg/enh-corpus/archive/48e2139c64b48f15a3dd9201d0a04e89470f2d52.tar.gz"
_ETHIOPIC_MODELS = f"{_RAW}/uhh-lt/ethiopicmodels/862c11ee577a389deccd6d700a89e0df7172c4c5/am/data"
_FACEBOOK = (
    f"{_RAW}/ashenafimulat/Amharic-Facebook-Comment-Sentiment-Analysis-Using-Fine-Tuned-BERT"
    "/962c2432a8250ba1b1769d09d10d22abde02b3b2/data/raw"
)
_MASAKHANER = f"{_RAW}/masakhane-io/masakhane-ner/ba5843cd08aa491d5f96a5e809e71eb9ec461391/text_by_language"
_SEMEVAL = (
    f"{_RAW}/emotion-analysis-project/SemEval2025-Task11/513a7e8bef7ef6370ac416ced97efba338c47c97"
    "/task-dataset/semeval-2025-task11-dataset/track_a/train"
)
_SPLITS = ("train", "dev", "test")
_SHA256 = {
    "trac2024/train_category.csv": "8db869a46f038b0b488276a19756cb6af38ed0e1319b2e5b4e7b61b049d53d26",
    "trac2024/train_target.csv": "d693646b77319e83dfcd772ca95b3da97a2e7bde4236dc7e68fe3b25e82747ca",
    "trac2024/train_intensity.csv": "a8b4dfe47dfb9608640aec7d621767540bf1a1d2bc4e530b6c37fb81e773f270",
    "trac2024/dev_category.csv": "be3d49dc06d150ce050df5dbd04dfd0428b9cd938ee49aeff9aa47c45c7b5ec1",
    "trac2024/dev_target.csv": "5c73c5ada5a6f8fe61721928f906a1aec84d5aaf9e1d6cca562d66d36d66b840",
    "trac2024/dev_intensity.csv": "73206d658a3bf414b0e6cb5a650a876a70ce9242866aaa8b8563397a9b0a31e6",
    "trac2024/test_category.csv": "40a92c4e5058df4a66a9d605bd8b7fc1a7da505ed5310af84585a68026f0f2c3",
    "trac2024/test_target.csv": "2e058652c8070d6177d4029ab5ff576835f3c377350bb2e143d0f4a656ec8c22",
    "trac2024/test_intensity.csv": "aeb4191abf1a7276fddc0c37ebba8807f35dd4f995280021b52d9b53987ce641",
    "ranlp2023/with_annotators_train.csv": "7f3377a3e78c8e138a37d89c145026183bd2c16448a003a8937e5c5684a6a512",
    "ranlp2023/with_annotators_dev.csv": "5a1450bffeff93b2d83e3811db3efdf8bad48d0332fa4cf2ce4a5e3f500d4952",
    "ranlp2023/with_annotators_test.csv": "60897df4143063452f3cdd7e1f48d793dcd28c5a13da52034aec2d30223aa30c",
    "afrisenti/train.tsv": "70408ef3dc742039d23347fa8d8ef553a01de4624c67153259d8f5223de84fca",
    "afrisenti/dev.tsv": "b5b803b7591eb8b45710131f8ea263d369794ff5e681b327c5a605df01c796f8",
    "afrisenti/test.tsv": "a3b2425d20af63371c20dd8c5248ffec7317454a7bad513fa58e00de81669819",
    "afrisenti-tigrinya/dev.tsv": "a5967555b3bfb756af6eef062f325dc521a5ddb11b59893d9f78dd40ef9fb35f",
    "davidson2017/labeled_data.csv": "fcb8bc7c68120ae4af04a5b9acd58585513ede11e1548ebf36a5c2040b6f6281",
    "enh/pages": "597b335eb5ccadc75e5a723f3dbe4f9ea6bad02725aeba3b3bbe320c9ea83689",
    "emotion/train.csv": "2b3edffbe1f0dcd44e7dda786e09811baa2af9918ec89269db0c0eef43f00532",
    "emotion/dev.csv": "cfbf3ac5f7c12dff3c2c3e39845dbd1cea8ee9148cf8c796475002e493196c0c",
    "emotion/test.csv": "478e85ce9abd8301df9ba558f02821db32047c005bbb75fd0816d3c7a10e1303",
    "questions/train.txt": "47ae9e2bda992c4ab2a50ba48f1d982d4d73e6fbf8a538bdd7e5ab4a43bceed3",
    "questions/test.txt": "cb825290b71aaedef9e38dec3f358fd8b52c4ee65df9ae4981a615305797b062",
    "facebook/unlabelled.xlsx": "234f2396d460cc5c07694e2ce44536e8e3bd5ef6aa30c73e4f67bb4b5018fe70",
    "masakhaner/amharic_news.txt": "be07315e2f4fe05bc263a3bbd5d46a22ce05d7cc50ea4175bd5452afb1ea70ac",
    "ethioemo-oromo/orm.csv": "025291ec11e5f7e0f9ed7b0169162a65e4752413030c374e76b6172cceeda306",
}


@dataclass(frozen=True)
class PublicCorpus:
    """A downloadable corpus. `parse` maps one split's file paths to a frame with at least `text`."""

    name: str
    summary: str
    credit: str
    splits: Mapping[str, Sequence[RemoteFile]]
    parse: Callable[..., pd.DataFrame]
    is_labeled: bool = True

    @property
    def files(self) -> list[RemoteFile]:
        return [file for files in self.splits.values() for file in files]

    def read(self) -> pd.DataFrame:
        """Return the rows of all splits, downloading any missing file."""
        parts = [self.parse(*(file.fetch() for file in files)) for files in self.splits.values()]
        return pd.concat(parts, ignore_index=True)


def find_public(source: str) -> PublicCorpus | None:
    """Return the corpus for `source` (NAME or NAME:SPLIT), or None if it is unknown or an existing file."""
    name, colon, split = source.lower().partition(":")
    corpus = PUBLIC.get(name)
    if corpus is None or Path(source).is_file():
        return None
    if not colon:
        return corpus
    if split not in corpus.splits:
        raise UserError(f"{name} has no split {split!r}; it has {', '.join(corpus.splits)}")
    return replace(corpus, name=f"{name}:{split}", splits={split: corpus.splits[split]})


def fetch_public(names: Sequence[str]) -> list[Path]:
    """Download the corpora in `names` where missing, and return their verified file paths."""
    corpora = list(map(_get_corpus, names))
    return [file.fetch() for corpus in corpora for file in corpus.files]


def read_public_corpus(name: str) -> pd.DataFrame:
    """Return the rows of the corpus `name` (NAME or NAME:SPLIT), downloading it if needed."""
    return _get_corpus(name).read()


def _get_corpus(name: str) -> PublicCorpus:
    if (corpus := find_public(name)) is None:
        raise UserError(f"no public corpus is named {name!r}; there are: {', '.join(PUBLIC)}")
    return corpus


def _build_remote_file(corpus: str, url: str) -> RemoteFile:
    return RemoteFile(corpus, url, _SHA256[f"{corpus}/{url.rpartition('/')[2]}"])


def _read_csv(path: Path, **options: object) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, na_filter=False, **options)


def _parse_trac(category: Path, target: Path, intensity: Path) -> pd.DataFrame:
    posts = _read_csv(category)
    for path in (target, intensity):  # the files are in different row orders
        posts = posts.merge(_read_csv(path).drop(columns="tweet"), on="tweet_id", how="left", validate="1:1")
    return posts.rename(columns={"tweet_id": "id", "tweet": "text", "score": "intensity"})


def _parse_ranlp(path: Path) -> pd.DataFrame:
    names = ["id", "annotator 1", "annotator 2", "label", "text"]
    return _read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, names=names)


def _parse_davidson(path: Path) -> pd.DataFrame:
    rows = _read_csv(path)
    counts = rows[["hate_speech", "offensive_language", "neither"]].astype(int).itertuples(index=False)
    return pd.DataFrame(
        {
            "text": rows["tweet"],
            "label": rows["class"].map({"0": HATE, "1": OFFENSIVE, "2": NORMAL}),
            "votes": [
                (HATE,) * hate + (OFFENSIVE,) * offensive + (NORMAL,) * normal
                for hate, offensive, normal in counts
            ],
        }
    )


def _parse_afrisenti(path: Path) -> pd.DataFrame:
    return _read_csv(path, sep="\t").rename(columns={"tweet": "text", "label": "tag"})


def _parse_lines(path: Path) -> pd.DataFrame:
    return pd.DataFrame({"text": list(filter(str.strip, path.read_text(encoding="utf-8").split("\n")))})


def _parse_fasttext_lines(path: Path) -> pd.DataFrame:
    """Parse lines of the form `__label__TAG<TAB>text`."""
    return _parse_lines(path)["text"].str.extract(r"^__label__(?P<tag>[^\t]*)\t(?P<text>.*)").dropna()


def _parse_facebook(path: Path) -> pd.DataFrame:
    return pd.read_excel(
        path, header=None, usecols=[0], names=["text"], dtype=str, engine="calamine"
    ).dropna()


def _parse_enh(path: Path) -> pd.DataFrame:
    pages = (page.decode("utf-8-sig") for _, page in sorted(iter_archived_pages(path)))
    return pd.DataFrame({"text": [text for page in pages for text in extract_paragraphs(page)]})


_AFRISENTI_CREDIT = 'Muhammad and others, "AfriSenti", 2023. CC BY 4.0.'
_HAMBURG_CREDIT = (
    "the Language Technology group at Hamburg (Yimam, Ayele, Belay, Biemann and others). "
    "Published without a license file."
)
_CORPORA = [
    PublicCorpus(
        "trac2024",
        "8,258 Amharic tweets: hate, offensive or normal, with target and intensity",
        'trac2024: labeled by the annotators of Ayele, Jalew, Ali, Yimam and Biemann, "Exploring Boundaries '
        'and Intensities in Offensive and Hate Speech", TRAC 2024. Published without a license file.',
        {
            split: [
                _build_remote_file("trac2024", f"{_UHH}/Trac-HateIntensity/{kind.title()}/{split}_{kind}.csv")
                for kind in ("category", "target", "intensity")
            ]
            for split in _SPLITS
        },
        _parse_trac,
    ),
    PublicCorpus(
        "ranlp2023",
        "15,001 Amharic tweets: hate, offensive or normal, with two annotators' votes",
        'ranlp2023: labeled by the annotators of Ayele, Yimam, Belay, Asfaw and Biemann, "Exploring Amharic '
        'Hate Speech Data Collection and Classification Approaches", RANLP 2023. Published without a license '
        'file; the paper calls its terms "permissive".',
        {
            split: [_build_remote_file("ranlp2023", f"{_UHH}/RANLP2023/with_annotators_{split}.csv")]
            for split in _SPLITS
        },
        _parse_ranlp,
    ),
    PublicCorpus(
        "davidson2017",
        "24,783 English tweets: hate, offensive or normal, for checking methods against papers",
        "davidson2017: labeled by the crowd workers of Davidson, Warmsley, Macy and Weber, ICWSM 2017. MIT.",
        {"all": [_build_remote_file("davidson2017", f"{_DAVIDSON}/data/labeled_data.csv")]},
        _parse_davidson,
    ),
    PublicCorpus(
        "afrisenti",
        "9,480 Amharic tweets, used as unlabeled text",
        f"afrisenti: {_AFRISENTI_CREDIT}",
        {split: [_build_remote_file("afrisenti", f"{_AFRISENTI}/amh/{split}.tsv")] for split in _SPLITS},
        _parse_afrisenti,
        is_labeled=False,
    ),
    PublicCorpus(
        "afrisenti-tigrinya",
        "Tigrinya tweets: Ethiopic text that is not Amharic",
        f"afrisenti-tigrinya: {_AFRISENTI_CREDIT}",
        {"dev": [_build_remote_file("afrisenti-tigrinya", f"{_AFRISENTI}/tir/dev.tsv")]},
        _parse_afrisenti,
        is_labeled=False,
    ),
    PublicCorpus(
        "enh",
        "13,109 Amharic news pages, unlabeled",
        "enh: the Ge'ez Frontier Foundation's Ethiopian News Headlines corpus. CC0.",
        {"all": [RemoteFile("enh", _ENH, _SHA256["enh/pages"], compute_pages_digest)]},
        _parse_enh,
        is_labeled=False,
    ),
    PublicCorpus(
        "emotion",
        "14,716 Amharic comments and tweets, used as unlabeled text",
        f"emotion: {_HAMBURG_CREDIT}",
        {
            split: [_build_remote_file("emotion", f"{_ETHIOPIC_MODELS}/Emotion/{split}.csv")]
            for split in _SPLITS
        },
        _parse_fasttext_lines,
        is_labeled=False,
    ),
    PublicCorpus(
        "questions",
        "7,924 Amharic questions from Telegram, used as unlabeled text",
        f"questions: {_HAMBURG_CREDIT}",
        {
            split: [_build_remote_file("questions", f"{_ETHIOPIC_MODELS}/QA/Amharic/{split}.txt")]
            for split in ("train", "test")
        },
        _parse_fasttext_lines,
        is_labeled=False,
    ),
    PublicCorpus(
        "facebook",
        "20,522 Amharic political comments from Facebook, unlabeled",
        "facebook: collected by the GitHub user ashenafimulat. Published without a license file.",
        {"all": [_build_remote_file("facebook", f"{_FACEBOOK}/unlabelled.xlsx")]},
        _parse_facebook,
        is_labeled=False,
    ),
    PublicCorpus(
        "masakhaner",
        "9,941 sentences of recent Amharic news, unlabeled",
        'masakhaner: Adelani and others, "MasakhaNER", 2021. Under the news sites\' own terms.',
        {"all": [_build_remote_file("masakhaner", f"{_MASAKHANER}/amharic/amharic_news.txt")]},
        _parse_lines,
        is_labeled=False,
    ),
    PublicCorpus(
        "ethioemo-oromo",
        "3,442 Oromo posts: Latin-script text that is not Amharic",
        "ethioemo-oromo: Belay and others, 2025. CC BY 4.0.",
        {"train": [_build_remote_file("ethioemo-oromo", f"{_SEMEVAL}/orm.csv")]},
        _read_csv,
        is_labeled=False,
    ),
]
PUBLIC = {corpus.name: corpus for corpus in _CORPORA}
