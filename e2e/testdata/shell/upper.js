// A bolt on Apache Storm's storm.js, which finishes its tuples in any order.
"use strict";

const storm = require("./storm");

const bolt = new storm.BasicBolt();
bolt.process = (tuple, done) => {
  const [word] = tuple.values;
  const emit = { tuple: [word.toUpperCase()], anchorTupleId: tuple.id };
  if (word === "direct") {
    bolt.emitDirect({ ...emit, task: 1 });
    done();
  } else {
    setTimeout(() => bolt.emit(emit, () => done(word === "worse")), word.length % 3);
  }
};
bolt.run();
