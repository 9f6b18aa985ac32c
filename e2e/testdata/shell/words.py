"""A bolt on Apache Storm's storm.py."""

import storm


class Words(storm.BasicBolt):
    def process(self, tup: storm.Tuple) -> None:
        topic, partition, offset, key, value = tup.values
        for word in value.split():
            tasks = storm.emit([word])
            if word == "bad":
                raise ValueError("a bad word")
        storm.emit([topic, partition, offset, key, tasks], stream="places")


Words().run()
