"""What reviewed code may cost. Each limit is far above what real operators need."""

#: Statements, calls and loop passes in one evaluation of a forward and its backward.
STEPS = 200_000
#: The same, and the elements in one array, for one run of a test or other caller.
WITNESS_STEPS = 20_000
WITNESS_ELEMENTS = 20_000
#: Calls inside calls.
CALL_DEPTH = 120
#: Elements in one array, list or string.
ELEMENTS = 4_000_000
#: Bits in one integer.
INTEGER_BITS = 4096
#: Characters in one source file.
FILE_SIZE = 4_000_000
#: Brackets and blocks inside one another in one statement.
NESTING = 100
#: Processor seconds for one job: reading a file's operators, or checking one of them.
CPU_SECONDS = 20
#: Bytes of address space that a worker may add to what it starts with.
MEMORY = 2 * 2**30
