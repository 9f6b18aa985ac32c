from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
KIND_BOLT: Kind
KIND_PROCESSOR: Kind
KIND_SINK: Kind
KIND_SOURCE: Kind
KIND_UNSPECIFIED: Kind

class Batch(_message.Message):
    __slots__ = ["bodies", "body_sizes", "field_counts", "fields", "flags", "gaps", "key_sizes", "keys", "lengths", "runs", "times"]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    BODY_SIZES_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FIELD_COUNTS_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    KEY_SIZES_FIELD_NUMBER: _ClassVar[int]
    LENGTHS_FIELD_NUMBER: _ClassVar[int]
    RUNS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    bodies: bytes
    body_sizes: _containers.RepeatedScalarFieldContainer[int]
    field_counts: _containers.RepeatedScalarFieldContainer[int]
    fields: Fields
    flags: bytes
    gaps: _containers.RepeatedScalarFieldContainer[int]
    key_sizes: _containers.RepeatedScalarFieldContainer[int]
    keys: bytes
    lengths: _containers.RepeatedScalarFieldContainer[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    times: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, bodies: _Optional[bytes] = ..., body_sizes: _Optional[_Iterable[int]] = ..., keys: _Optional[bytes] = ..., key_sizes: _Optional[_Iterable[int]] = ..., runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., times: _Optional[_Iterable[int]] = ..., gaps: _Optional[_Iterable[int]] = ..., lengths: _Optional[_Iterable[int]] = ..., flags: _Optional[bytes] = ..., field_counts: _Optional[_Iterable[int]] = ..., fields: _Optional[_Union[Fields, _Mapping]] = ...) -> None: ...

class BoltDescription(_message.Message):
    __slots__ = ["fields", "pinned", "rows", "streams", "tick"]
    class FieldsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Names
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Names, _Mapping]] = ...) -> None: ...
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    fields: _containers.MessageMap[str, Names]
    pinned: bool
    rows: bool
    streams: _containers.RepeatedScalarFieldContainer[str]
    tick: int
    def __init__(self, streams: _Optional[_Iterable[str]] = ..., rows: bool = ..., tick: _Optional[int] = ..., pinned: bool = ..., fields: _Optional[_Mapping[str, Names]] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ["kind", "settings"]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    settings: str
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., settings: _Optional[str] = ...) -> None: ...

class CheckResponse(_message.Message):
    __slots__ = ["bolt", "field_use", "masks", "problems", "sink", "source"]
    BOLT_FIELD_NUMBER: _ClassVar[int]
    FIELD_USE_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    SINK_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    bolt: BoltDescription
    field_use: FieldUse
    masks: bool
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    sink: SinkDescription
    source: SourceDescription
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ..., field_use: _Optional[_Union[FieldUse, _Mapping]] = ..., sink: _Optional[_Union[SinkDescription, _Mapping]] = ..., source: _Optional[_Union[SourceDescription, _Mapping]] = ..., bolt: _Optional[_Union[BoltDescription, _Mapping]] = ..., masks: bool = ...) -> None: ...

class Component(_message.Message):
    __slots__ = ["kind", "settings", "summary"]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    settings: _containers.RepeatedCompositeFieldContainer[Setting]
    summary: str
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., summary: _Optional[str] = ..., settings: _Optional[_Iterable[_Union[Setting, _Mapping]]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ["components"]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    components: _containers.RepeatedCompositeFieldContainer[Component]
    def __init__(self, components: _Optional[_Iterable[_Union[Component, _Mapping]]] = ...) -> None: ...

class Empty(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Failure(_message.Message):
    __slots__ = ["index", "reason"]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    index: int
    reason: str
    def __init__(self, index: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class FieldUse(_message.Message):
    __slots__ = ["reads", "removes", "writes"]
    READS_FIELD_NUMBER: _ClassVar[int]
    REMOVES_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    reads: _containers.RepeatedScalarFieldContainer[str]
    removes: _containers.RepeatedScalarFieldContainer[str]
    writes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, reads: _Optional[_Iterable[str]] = ..., writes: _Optional[_Iterable[str]] = ..., removes: _Optional[_Iterable[str]] = ...) -> None: ...

class Fields(_message.Message):
    __slots__ = ["floats", "kinds", "name_indexes", "names", "nested", "numbers", "text_sizes", "texts"]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NAME_INDEXES_FIELD_NUMBER: _ClassVar[int]
    NESTED_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_SIZES_FIELD_NUMBER: _ClassVar[int]
    floats: _containers.RepeatedScalarFieldContainer[float]
    kinds: bytes
    name_indexes: _containers.RepeatedScalarFieldContainer[int]
    names: _containers.RepeatedScalarFieldContainer[bytes]
    nested: _containers.RepeatedCompositeFieldContainer[Fields]
    numbers: _containers.RepeatedScalarFieldContainer[int]
    text_sizes: _containers.RepeatedScalarFieldContainer[int]
    texts: bytes
    def __init__(self, names: _Optional[_Iterable[bytes]] = ..., name_indexes: _Optional[_Iterable[int]] = ..., kinds: _Optional[bytes] = ..., numbers: _Optional[_Iterable[int]] = ..., floats: _Optional[_Iterable[float]] = ..., texts: _Optional[bytes] = ..., text_sizes: _Optional[_Iterable[int]] = ..., nested: _Optional[_Iterable[_Union[Fields, _Mapping]]] = ...) -> None: ...

class Names(_message.Message):
    __slots__ = ["names"]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ["data_dir", "host", "kind", "name", "once", "place", "settings"]
    DATA_DIR_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ONCE_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    data_dir: str
    host: str
    kind: Kind
    name: str
    once: bool
    place: Place
    settings: str
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., settings: _Optional[str] = ..., name: _Optional[str] = ..., host: _Optional[str] = ..., data_dir: _Optional[str] = ..., once: bool = ..., place: _Optional[_Union[Place, _Mapping]] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ["batch", "sources", "stream"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    batch: Batch
    sources: _containers.RepeatedScalarFieldContainer[int]
    stream: str
    def __init__(self, stream: _Optional[str] = ..., batch: _Optional[_Union[Batch, _Mapping]] = ..., sources: _Optional[_Iterable[int]] = ...) -> None: ...

class Place(_message.Message):
    __slots__ = ["inputs", "outputs", "tick", "topology", "worker", "workers"]
    class WorkersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TOPOLOGY_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    inputs: _containers.RepeatedCompositeFieldContainer[Wire]
    outputs: _containers.RepeatedCompositeFieldContainer[Wire]
    tick: int
    topology: str
    worker: int
    workers: _containers.ScalarMap[str, int]
    def __init__(self, topology: _Optional[str] = ..., tick: _Optional[int] = ..., worker: _Optional[int] = ..., workers: _Optional[_Mapping[str, int]] = ..., inputs: _Optional[_Iterable[_Union[Wire, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[Wire, _Mapping]]] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ["key", "value"]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: bytes
    def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...

class Positions(_message.Message):
    __slots__ = ["positions"]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    positions: _containers.RepeatedCompositeFieldContainer[Position]
    def __init__(self, positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ["message", "setting"]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SETTING_FIELD_NUMBER: _ClassVar[int]
    message: str
    setting: str
    def __init__(self, setting: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ["events", "message", "subject", "what"]
    class What(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    WHAT_FIELD_NUMBER: _ClassVar[int]
    WHAT_LOSS: Report.What
    WHAT_RECOVERED: Report.What
    WHAT_TROUBLE: Report.What
    WHAT_WARNING: Report.What
    events: int
    message: str
    subject: str
    what: Report.What
    def __init__(self, what: _Optional[_Union[Report.What, str]] = ..., subject: _Optional[str] = ..., message: _Optional[str] = ..., events: _Optional[int] = ...) -> None: ...

class Request(_message.Message):
    __slots__ = ["commit", "durable", "open", "ping", "recover", "start", "stop", "taken", "tick", "work"]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    DURABLE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    PING_FIELD_NUMBER: _ClassVar[int]
    RECOVER_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    TAKEN_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    WORK_FIELD_NUMBER: _ClassVar[int]
    commit: int
    durable: Empty
    open: Open
    ping: Empty
    recover: Empty
    start: Positions
    stop: Stop
    taken: Empty
    tick: Work
    work: Work
    def __init__(self, open: _Optional[_Union[Open, _Mapping]] = ..., work: _Optional[_Union[Work, _Mapping]] = ..., tick: _Optional[_Union[Work, _Mapping]] = ..., recover: _Optional[_Union[Empty, _Mapping]] = ..., commit: _Optional[int] = ..., start: _Optional[_Union[Positions, _Mapping]] = ..., taken: _Optional[_Union[Empty, _Mapping]] = ..., durable: _Optional[_Union[Empty, _Mapping]] = ..., stop: _Optional[_Union[Stop, _Mapping]] = ..., ping: _Optional[_Union[Empty, _Mapping]] = ...) -> None: ...

class Response(_message.Message):
    __slots__ = ["behind", "ended", "flush", "pinned", "report", "result", "sent", "stdout"]
    BEHIND_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    FLUSH_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SENT_FIELD_NUMBER: _ClassVar[int]
    STDOUT_FIELD_NUMBER: _ClassVar[int]
    behind: int
    ended: Result
    flush: Empty
    pinned: int
    report: Report
    result: Result
    sent: Sent
    stdout: bytes
    def __init__(self, result: _Optional[_Union[Result, _Mapping]] = ..., report: _Optional[_Union[Report, _Mapping]] = ..., stdout: _Optional[bytes] = ..., sent: _Optional[_Union[Sent, _Mapping]] = ..., flush: _Optional[_Union[Empty, _Mapping]] = ..., behind: _Optional[int] = ..., pinned: _Optional[int] = ..., ended: _Optional[_Union[Result, _Mapping]] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ["checkpoint", "dropped", "error", "failures", "outputs", "severity"]
    class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FATAL: Result.Severity
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_OUTAGE: Result.Severity
    SEVERITY_PANIC: Result.Severity
    checkpoint: int
    dropped: _containers.RepeatedScalarFieldContainer[int]
    error: str
    failures: _containers.RepeatedCompositeFieldContainer[Failure]
    outputs: _containers.RepeatedCompositeFieldContainer[Output]
    severity: Result.Severity
    def __init__(self, error: _Optional[str] = ..., severity: _Optional[_Union[Result.Severity, str]] = ..., failures: _Optional[_Iterable[_Union[Failure, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[Output, _Mapping]]] = ..., dropped: _Optional[_Iterable[int]] = ..., checkpoint: _Optional[int] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ["events", "fields", "log", "read_time", "stream"]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    READ_TIME_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    events: int
    fields: Fields
    log: bytes
    read_time: int
    stream: bytes
    def __init__(self, events: _Optional[int] = ..., log: _Optional[bytes] = ..., stream: _Optional[bytes] = ..., read_time: _Optional[int] = ..., fields: _Optional[_Union[Fields, _Mapping]] = ...) -> None: ...

class Sent(_message.Message):
    __slots__ = ["batch", "positions"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    batch: Batch
    positions: _containers.RepeatedCompositeFieldContainer[Position]
    def __init__(self, batch: _Optional[_Union[Batch, _Mapping]] = ..., positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ...) -> None: ...

class Setting(_message.Message):
    __slots__ = ["choices", "default_value", "help", "inherit", "max", "min", "name", "path", "required", "type"]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    INHERIT_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    choices: _containers.RepeatedScalarFieldContainer[str]
    default_value: str
    help: str
    inherit: bool
    max: str
    min: str
    name: str
    path: str
    required: bool
    type: Type
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[Type, _Mapping]] = ..., help: _Optional[str] = ..., default_value: _Optional[str] = ..., required: bool = ..., choices: _Optional[_Iterable[str]] = ..., min: _Optional[str] = ..., max: _Optional[str] = ..., path: _Optional[str] = ..., inherit: bool = ...) -> None: ...

class SinkDescription(_message.Message):
    __slots__ = ["commit_every", "guarantee", "max_events"]
    COMMIT_EVERY_FIELD_NUMBER: _ClassVar[int]
    GUARANTEE_FIELD_NUMBER: _ClassVar[int]
    MAX_EVENTS_FIELD_NUMBER: _ClassVar[int]
    commit_every: int
    guarantee: str
    max_events: int
    def __init__(self, guarantee: _Optional[str] = ..., max_events: _Optional[int] = ..., commit_every: _Optional[int] = ...) -> None: ...

class SourceDescription(_message.Message):
    __slots__ = ["acknowledges", "claims", "resumes"]
    ACKNOWLEDGES_FIELD_NUMBER: _ClassVar[int]
    CLAIMS_FIELD_NUMBER: _ClassVar[int]
    RESUMES_FIELD_NUMBER: _ClassVar[int]
    acknowledges: bool
    claims: _containers.RepeatedScalarFieldContainer[str]
    resumes: bool
    def __init__(self, resumes: bool = ..., acknowledges: bool = ..., claims: _Optional[_Iterable[str]] = ...) -> None: ...

class Stop(_message.Message):
    __slots__ = ["replaced"]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    replaced: bool
    def __init__(self, replaced: bool = ...) -> None: ...

class Type(_message.Message):
    __slots__ = ["form", "item", "optional", "settings"]
    class Form(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    FORM_ANY: Type.Form
    FORM_BOOL: Type.Form
    FORM_DURATION: Type.Form
    FORM_FIELD_NUMBER: _ClassVar[int]
    FORM_FLOAT: Type.Form
    FORM_GROUP: Type.Form
    FORM_INT: Type.Form
    FORM_LIST: Type.Form
    FORM_MAPPING: Type.Form
    FORM_SECRET: Type.Form
    FORM_SIZE: Type.Form
    FORM_STRING: Type.Form
    ITEM_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    form: Type.Form
    item: Type
    optional: bool
    settings: _containers.RepeatedCompositeFieldContainer[Setting]
    def __init__(self, form: _Optional[_Union[Type.Form, str]] = ..., item: _Optional[_Union[Type, _Mapping]] = ..., settings: _Optional[_Iterable[_Union[Setting, _Mapping]]] = ..., optional: bool = ...) -> None: ...

class Wire(_message.Message):
    __slots__ = ["fields", "group_by", "grouping", "stream", "to"]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FROM_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    fields: _containers.RepeatedScalarFieldContainer[str]
    group_by: _containers.RepeatedScalarFieldContainer[str]
    grouping: str
    stream: str
    to: str
    def __init__(self, stream: _Optional[str] = ..., to: _Optional[str] = ..., grouping: _Optional[str] = ..., group_by: _Optional[_Iterable[str]] = ..., fields: _Optional[_Iterable[str]] = ..., **kwargs) -> None: ...

class Work(_message.Message):
    __slots__ = ["batch", "feeder", "final", "now", "stream"]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    FEEDER_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    batch: Batch
    feeder: str
    final: bool
    now: int
    stream: str
    def __init__(self, batch: _Optional[_Union[Batch, _Mapping]] = ..., now: _Optional[int] = ..., final: bool = ..., feeder: _Optional[str] = ..., stream: _Optional[str] = ...) -> None: ...

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
