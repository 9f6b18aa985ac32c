"""Splits each record of a Kafka spout into words."""

import re

from pystorm import Bolt, Tuple


class Split(Bolt):
    def process(self, tup: Tuple) -> None:
        for word in re.findall(r"[\w']+", tup.values.value.lower()):
            self.emit([word])


if __name__ == "__main__":
    Split().run()
