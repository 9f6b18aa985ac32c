"""Counts how often each word has come since the last batch."""

from pystorm import BatchingBolt, Tuple


class Tally(BatchingBolt):
    def group_key(self, tup: Tuple) -> str:
        return str(tup.values.word)

    def process_batch(self, key: str, tups: list[Tuple]) -> None:
        self.emit([key, len(tups)])


if __name__ == "__main__":
    Tally().run()
