from typing import TypedDict
class CorrectOptions(TypedDict): pass
class PhaseCorrelationOptions(TypedDict): pass
class ResampleOptions(TypedDict): pass
class CoregisterOptions(TypedDict): pass
class StitchedSaveOptions(TypedDict): pass
class CorrelateOptions(TypedDict): pass
class SimulateScanOptions(TypedDict): pass
class InverseOptions(TypedDict): pass
class DisparityOptions(TypedDict): pass
class OffsetsOptions(TypedDict): pass
class SampleOptions(TypedDict): pass
class SimulateOptions(TypedDict): pass
class ReadImageOptions(TypedDict): pass
class StitchedMosaicOptions(TypedDict): pass
class StitchOptions(TypedDict): pass
class ForwardOptions(TypedDict): pass
