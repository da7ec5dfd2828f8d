"""From a folder's name to names that TLA+ and claims accept."""

import re
import unicodedata
from dataclasses import dataclass

# In lower case, since some file systems would not tell `Tlc.tla` from `TLC.tla`.
_STANDARD = "bags finitesets integers naturals randomization reals realtime sequences tlc toolbox"
_WITHIN_TLC = "anyset builtinmodulehelper strings transitiveclosure"
_OURS = "durcutconform durcutlogged durcutmarks histories tracelog log"  # Log's would be TraceLog
_TAKEN = {*_STANDARD.split(), *_WITHIN_TLC.split(), *_OURS.split()}


@dataclass(frozen=True)
class Names:
    module: str  # MyProto
    prefix: str  # my-proto, which starts each claim's id

    @staticmethod
    def of(folder: str) -> "Names":
        unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", folder))
        words = re.findall("[A-Za-z0-9]+", unaccented) or ["protocol"]
        # No word is left in capitals, as TLA+'s keywords are.
        module = "".join(_capitalized(word) for word in words)
        if module[0].isdigit():
            module = f"Protocol{module}"
        elif module.lower() in _TAKEN:
            module = f"{module}Protocol"
        return Names(module, "-".join(words).lower())


def _capitalized(word: str) -> str:
    return word.capitalize() if word.isupper() else word[0].upper() + word[1:]
