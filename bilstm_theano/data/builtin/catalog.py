"""Openly licensed data sets, where their publishers keep them, and what their bytes must be."""

from typing import NamedTuple


class PublicSet(NamedTuple):
    task: str
    about: str
    licence: str
    credit: str
    url: str  # a folder at a pinned commit
    splits: dict[str, str]  # a file for each split, or "." for the whole folder
    sha256: dict[str, str]


_GITHUB = "https://raw.githubusercontent.com"

CATALOG = {
    "english-pos": PublicSet(
        task="tag",
        about="Parts of speech in English web text",
        licence="CC BY-SA 4.0 for the annotations; the texts remain their authors'",
        credit="UD English EWT 2.16: Stanford University and Universal Dependencies contributors",
        url=f"{_GITHUB}/UniversalDependencies/UD_English-EWT/15d613d8447b/",
        splits={
            "train": "en_ewt-ud-train.conllu",
            "dev": "en_ewt-ud-dev.conllu",
            "test": "en_ewt-ud-test.conllu",
        },
        sha256={
            "en_ewt-ud-dev.conllu": (
                "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6"
            ),
            "en_ewt-ud-test.conllu": (
                "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd"
            ),
            "en_ewt-ud-train.conllu": (
                "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
            ),
        },
    ),
    "surnames": PublicSet(
        task="classify",
        about="Surnames and their languages",
        licence="MIT for the repository, which does not say where the names come from",
        credit="Sean Robertson, Practical PyTorch",
        url=f"{_GITHUB}/spro/practical-pytorch/"
        "c520c52e68e945d88fff563dba1c028b6ec0197b/data/names/",
        splits={"train": "."},
        sha256={
            "Arabic.txt": "6f424a8dbe51cbbbabab7a57d38b617210125e4e3991f3c657cb79b8f104bafc",
            "Chinese.txt": "09ba8f1f7e38dbc99372d461b26ad4433b811fc6bfa6a3ecca6fe11a9a777465",
            "Czech.txt": "e17ab0ec47616a72c39cb85c783f70c3663ab64488721e5d8378f146d2226be7",
            "Dutch.txt": "924f32b635170eae561f84538632138fc07d4c8bbd70ba3fb980de1ecc4d2af3",
            "English.txt": "9cca037066d3d5989e24bc01801416162de506b5e28e15b7c092a47905d29bf2",
            "French.txt": "81e65b36c60ed5b89a17422f6edcadbb89546f38ad69e960e64e7ba682012a95",
            "German.txt": "7449cd590b97a733e18d613a4155decd77ec35dc5f8aadd7a82204dce4f051db",
            "Greek.txt": "3555b5186de7f401e6d991b088e9e644ca3099116477818c25ab5793801389e6",
            "Irish.txt": "cf8c7013256252a88d2503127b87282a11f21b2ff6db1bded68834c19a1ec058",
            "Italian.txt": "f88414c27d0606a11a678b4859277828c2565d6cc4d9ee932deef6e94f3b35e4",
            "Japanese.txt": "e0e717e114fec3e7eade4d9dabe0067c475f43147e36a22b47902ee76ad9e67f",
            "Korean.txt": "cd54221ccb362a6cba4c78828838cf3268a0e59744767a37cf6ec4b74036b136",
            "Polish.txt": "45bab898af2f60ed3a728bbf6980e28821011a7caa53227553b5785903a40826",
            "Portuguese.txt": "50a8735f41f4f73757c8ce5b16cb0275cd86b2b214bcbc8c9805f508cb131c53",
            "Russian.txt": "0cfe53ac18041e8f63666aa77313e0a3ff378facb132abee052d8ebdc8c3d62c",
            "Scottish.txt": "78d0252711d87d948ea86fe34826c51d2d794a8e52d15b5d6f7b6244d45d62dd",
            "Spanish.txt": "1bcb462ed3316756a85781d68232bddae04498fdddd5d9219c53fd1fbdeba7a7",
            "Vietnamese.txt": "f3f9e4164ab47601178a6e45b216464a64122f49d05541f24bf18a757253281d",
        },
    ),
    "color-names": PublicSet(
        task="generate",
        about="Colours and their names",
        licence="MIT",
        credit="David Aerne and contributors, color-names",
        url=f"{_GITHUB}/meodai/color-names/bc533465ab1d/src/",
        splits={"train": "colornames.csv"},
        sha256={
            "colornames.csv": "f223ab3211317b517446f18d5be9c678fb28eaaf0ce1cb23f9f1859059e3affc",
        },
    ),
    "french-g2p": PublicSet(
        task="seq2seq",
        about="French spellings and their sounds",
        licence="CC BY-SA 3.0",
        credit="SIGMORPHON 2021 task 1 organisers; Wiktionary, through WikiPron",
        url=f"{_GITHUB}/sigmorphon/2021-task1/"
        "821bcdece5a47820872215969f275004b0abe80c/data/medium/",
        splits={"train": "fre_train.tsv", "dev": "fre_dev.tsv", "test": "fre_test.tsv"},
        sha256={
            "fre_dev.tsv": "3b42f14f318367dd94faa6d59e8fafabd845a3998800b6ce71a7c67e999490da",
            "fre_test.tsv": "6202c2b7b8d5fbd76a4d40373f9564a9946671dab617438b534bd47c64071c92",
            "fre_train.tsv": "e9de4f5125d2478e50506c5ed278f69d5fb17d8d213f99f845305c24e28a55c2",
        },
    ),
}
