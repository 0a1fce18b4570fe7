"""ATen's own operators, for which PyTorch's repository has no forward that can be read.

A function here takes its arguments by the names in the operator's schema, so one row serves operators that
only order them differently. The first tensor is `input`, and an upstream gradient is `grad`.
"""

from analyzers.vocabulary.aten import layers, linalg, pooling, tensors

BY_NAME = {
    name: function
    for family in (layers, linalg, pooling, tensors)
    for names, function in family.TABLE.items()
    for name in names.split()
}
