"""The ops that are known to behave the same on the calling thread as in the thread pool.

On the calling thread, ops run strictly one after another. So an op is listed only if it never
waits for another op or thread, and never runs Python, where it would catch a Ctrl-C that is meant
for the program. That leaves out queues, staging areas, locks, datasets, collectives, `py_func`,
file access and every custom op. An op that is missing here costs speed, never correctness.
"""

from __future__ import annotations

from typing import Any, Iterable, Iterator

from tf_util._internal.backend import tf
from tf_util._internal.native import function_body
from tf_util._internal.types import Graph, Operation
from tf_util._internal.versions import release_of

# These do no arithmetic, so it does not matter to them how the thread treats denormal floats.
MOVING_OPS = frozenset(
    """
    Const Placeholder PlaceholderV2 PlaceholderWithDefault NoOp Identity IdentityN RefIdentity
    Snapshot DeepCopy StopGradient PreventGradient EnsureShape Reshape ExpandDims Squeeze Shape
    ShapeN Size Rank Concat ConcatV2 Split SplitV Pack Unpack Variable VariableV2 VarHandleOp
    ReadVariableOp Assign AssignVariableOp IsVariableInitialized VarIsInitializedOp VariableShape
    """.split()
)

_ARRAY_OPS = """
    BatchToSpace BatchToSpaceND Bitcast BroadcastArgs BroadcastGradientArgs BroadcastTo Cast
    ConcatOffset ConjugateTranspose DepthToSpace Diag DiagPart DynamicPartition DynamicStitch
    Empty ExtractImagePatches Fill Gather GatherNd GatherV2 InvertPermutation ListDiff LowerBound
    MatrixBandPart MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2
    MatrixDiagPartV3 MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MirrorPad MirrorPadGrad OneHot
    OnesLike Pad PadV2 ParallelDynamicStitch Reverse ReverseSequence ReverseV2 Roll ScatterNd
    Slice SpaceToBatch SpaceToBatchND SpaceToDepth SparseToDense StridedSlice StridedSliceGrad
    TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate Tile
    Transpose Unique UniqueV2 UniqueWithCounts UnravelIndex UpperBound Where ZerosLike
"""
_MATH_OPS = """
    Abs AccumulateNV2 Acos Acosh Add AddN AddV2 All Angle Any ApproximateEqual ArgMax ArgMin Asin
    Asinh Atan Atan2 Atanh BatchMatMul BatchMatMulV2 BatchMatMulV3 Betainc Bincount BitwiseAnd
    BitwiseOr BitwiseXor Bucketize Ceil ClipByValue Complex ComplexAbs Conj Cos Cosh Cross Cumprod
    Cumsum CumulativeLogsumexp DenseBincount Digamma Div DivNoNan Einsum Equal Erf Erfc Erfinv
    EuclideanNorm Exp Expm1 Floor FloorDiv FloorMod Greater GreaterEqual HistogramFixedWidth
    Igamma IgammaGradA Igammac Imag Inv Invert IsFinite IsInf IsNan LeftShift Less LessEqual Lgamma
    LinSpace Log Log1p LogicalAnd LogicalNot LogicalOr MatMul Max Maximum Mean Min Minimum Mod Mul
    MulNoNan Ndtri Neg NotEqual Polygamma Pow Prod Range Real RealDiv Reciprocal ReciprocalGrad
    RightShift Rint Round Rsqrt RsqrtGrad SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum
    Select SelectV2 Sigmoid SigmoidGrad Sign Sin Sinh SparseSegmentMean SparseSegmentSum
    SparseTensorDenseMatMul Sqrt SqrtGrad Square SquaredDifference Sub Sum Tan Tanh TanhGrad
    TruncateDiv TruncateMod UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
    UnsortedSegmentSum Xdivy Xlog1py Xlogy Zeta
    Cholesky LogMatrixDeterminant MatrixDeterminant MatrixInverse MatrixSolve MatrixSolveLs
    MatrixTriangularSolve Qr SelfAdjointEigV2 Svd TridiagonalSolve
"""
_NETWORK_OPS = """
    AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad BiasAdd BiasAddGrad BiasAddV1 BlockLSTM
    BlockLSTMGrad Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput Elu EluGrad FusedBatchNorm FusedBatchNormGrad
    FusedBatchNormGradV2 FusedBatchNormGradV3 FusedBatchNormV2 FusedBatchNormV3 GRUBlockCell
    GRUBlockCellGrad InTopK InTopKV2 L2Loss LRN LRNGrad LSTMBlockCell LSTMBlockCellGrad LeakyRelu
    LeakyReluGrad LogSoftmax MaxPool MaxPool3D MaxPool3DGrad MaxPoolGrad MaxPoolGradV2 MaxPoolV2
    Relu Relu6 Relu6Grad ReluGrad ResizeArea ResizeBicubic ResizeBilinear ResizeBilinearGrad
    ResizeNearestNeighbor ResizeNearestNeighborGrad Selu SeluGrad Softmax
    SoftmaxCrossEntropyWithLogits Softplus SoftplusGrad Softsign SoftsignGrad
    SparseSoftmaxCrossEntropyWithLogits TopKV2
"""
_RANDOM_OPS = """
    Multinomial ParameterizedTruncatedNormal RandomGamma RandomGammaGrad RandomPoissonV2
    RandomShuffle RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal
    RngReadAndSkip StatelessMultinomial StatelessRandomGetKeyCounter StatelessRandomNormal
    StatelessRandomNormalV2 StatelessRandomUniform StatelessRandomUniformInt
    StatelessRandomUniformIntV2 StatelessRandomUniformV2 StatelessTruncatedNormal
    StatelessTruncatedNormalV2
"""
_VARIABLE_OPS = "AssignAddVariableOp AssignSubVariableOp CountUpTo ResourceGather ResourceGatherNd"
# Each of these also exists with the prefix `Resource`.
_UPDATE_OPS = """
    ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradV2 ApplyAdam ApplyCenteredRMSProp ApplyFtrl
    ApplyGradientDescent ApplyMomentum ApplyRMSProp ScatterAdd ScatterDiv ScatterMax ScatterMin
    ScatterMul ScatterNdAdd ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate
    SparseApplyAdadelta SparseApplyAdagrad SparseApplyMomentum SparseApplyRMSProp StridedSliceAssign
"""
_REPORTING_OPS = """
    Assert CheckNumerics CheckNumericsV2 HistogramSummary ImageSummary MergeSummary ScalarSummary
"""
_BRANCH_OPS = """
    Switch RefSwitch Merge RefMerge FakeParam OptionalFromValue OptionalGetValue OptionalHasValue
    OptionalNone
"""
_LOOP_OPS = """
    Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond ControlTrigger While
    StatelessWhile StackV2 StackPushV2 StackPopV2 TensorArrayV3 TensorArrayConcatV3
    TensorArrayGatherV3 TensorArrayGradV3 TensorArrayReadV3 TensorArrayScatterV3 TensorArraySizeV3
    TensorArraySplitV3 TensorArrayWriteV3 EmptyTensorList TensorListConcatV2
    TensorListElementShape TensorListFromTensor TensorListGather TensorListGetItem
    TensorListLength TensorListPopBack TensorListPushBack TensorListReserve TensorListResize
    TensorListScatterIntoExistingList TensorListSetItem TensorListStack
"""
# These are as good as the functions that they run.
CALLING_OPS = frozenset(
    "If StatelessIf Case StatelessCase While StatelessWhile PartitionedCall "
    "StatefulPartitionedCall".split()
)

# These change a variable in place, by default without taking its lock.
UNLOCKED_OPS = frozenset(
    [prefix + name for name in _UPDATE_OPS.split() for prefix in ("", "Resource")]
    + ["AssignAdd", "AssignSub", "ResourceApplyAdamWithAmsgrad", "ResourceApplyKerasMomentum"]
)
# A graph of only these also behaves the same on a second executor. It has no function, whose
# state would start afresh there, and no branch, whose dead tensors a callable would return. The
# session keeps one kernel for each of its stateful ops, so random streams go on.
PLAIN_OPS = MOVING_OPS.union(
    UNLOCKED_OPS, *map(str.split, [_ARRAY_OPS, _MATH_OPS, _NETWORK_OPS, _RANDOM_OPS, _VARIABLE_OPS])
)
ALLOWED_OPS = PLAIN_OPS.union(
    CALLING_OPS, *map(str.split, [_REPORTING_OPS, _BRANCH_OPS, _LOOP_OPS])
)
if release_of(tf.__version__)[0] == 1:
    # Without a pool, its executor schedules ops by recursion, so a loop could overflow the stack.
    ALLOWED_OPS -= set(_LOOP_OPS.split())


def reachable_op_types(graph: Graph, ops: Iterable[Operation]) -> set[str]:
    """Returns the types of `ops`, and of all ops in the functions that they call, at any depth.

    A function whose body cannot be found stays in the result under its own name.
    """
    pending: list[str] = []
    for op in ops:
        pending += _names_in(op.node_def) if op.type in CALLING_OPS else [op.type]
    types, seen = set(), set()
    while pending:
        name = pending.pop()
        if name not in seen:
            seen.add(name)
            body = function_body(graph, name)
            if body is None:
                types.add(name)
            else:
                pending += [inner for node in body for inner in _names_in(node)]
    return types


def _names_in(node: Any) -> Iterator[str]:
    """Yields the op of a `NodeDef`, which may itself be a function, and those in its attributes."""
    yield node.op
    if node.op in CALLING_OPS:
        for attribute in node.attr.values():
            yield from (func.name for func in [attribute.func, *attribute.list.func] if func.name)
