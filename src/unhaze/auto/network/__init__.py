"""The default method's network, in torch. Dehazing runs its ONNX export."""
