# from tvm.script import ir as I
# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main_kernel(A_ptr: T.handle("float32", "global"), B_ptr: T.handle("float32", "global")):
        T.func_attr({"calling_conv": 2, "target": T.target({"image_base_address_alignment": 64, "keys": ["opencl", "gpu"], "kind": "opencl", "max_function_args": 128, "max_num_threads": 256, "max_shared_memory_per_block": 16384, "max_threads_per_block": 256, "tag": "", "texture_depth_limit": 2048, "texture_spatial_limit": 16384, "thread_warp_size": 1}), "tirx.is_global_func": True, "tirx.kernel_launch_params": ["threadIdx.x"], "tirx.noalias": True})
        A = T.decl_buffer((64,), data=A_ptr)
        B = T.decl_buffer((64,), data=B_ptr)
        with T.launch_thread("threadIdx.x", 64) as threadIdx_x:
            B[threadIdx_x] = A[threadIdx_x] * T.float32(3.0)

    @T.prim_func(s_tir=True)
    def main(self_handle: T.handle, args: T.handle, num_args: T.int32, result: T.handle) -> T.int32:
        T.func_attr({"calling_conv": 1, "global_symbol": "__tvm_ffi_main", "target": T.target({"keys": ["cpu"], "kind": "llvm", "mtriple": "x86_64-conda-linux-gnu", "tag": ""}), "tirx.is_entry_func": True})
        stack_ffi_any: T.let[T.handle] = T.tvm_stack_alloca("tvm_ffi_any", 4)
        assert num_args == 2, ("TypeError", ["Expected ", "2", " arguments", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", "`"])
        assert not T.isnullptr(args), ("TypeError", ["args pointer is NULL", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", "`"])
        A_type_index: T.let[T.int32] = T.tvm_struct_get(args, 0, 13, "int32")
        assert A_type_index == 0 or A_type_index == 4 or A_type_index == 7 or A_type_index >= 64, ("TypeError", ["Mismatched type on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][1], "Tensor"])
        A_handle: T.let[T.handle] = T.if_then_else(A_type_index == 70, T.handle_add_byte_offset(T.tvm_struct_get(args, 0, 15, T.handle().ty), 24), T.tvm_struct_get(args, 0, 15, T.handle().ty))
        B_type_index: T.let[T.int32] = T.tvm_struct_get(args, 1, 13, "int32")
        assert B_type_index == 0 or B_type_index == 4 or B_type_index == 7 or B_type_index >= 64, ("TypeError", ["Mismatched type on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][2], "Tensor"])
        B_handle: T.let[T.handle] = T.if_then_else(B_type_index == 70, T.handle_add_byte_offset(T.tvm_struct_get(args, 1, 15, T.handle().ty), 24), T.tvm_struct_get(args, 1, 15, T.handle().ty))
        assert not T.isnullptr(A_handle), ("TypeError", ["Mismatched type on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][3], "Tensor"])
        assert 1 == T.tvm_struct_get(A_handle, 0, 4, "int32"), ("ValueError", ["Mismatched ", "A", ".ndim on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][4], "1"])
        assert T.tvm_struct_get(A_handle, 0, 5, "uint8") == T.uint8(2) and T.tvm_struct_get(A_handle, 0, 6, "uint8") == T.uint8(32) and T.tvm_struct_get(A_handle, 0, 7, "uint16") == T.uint16(1), ("TypeError", ["Mismatched ", "A", ".dtype on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][5], "float32"])
        main_A_shape: T.let[T.handle("int64", "global")] = T.tvm_struct_get(A_handle, 0, 2, T.handle("int64", "global").ty)
        main_A_strides: T.let[T.handle("int64", "global")] = T.tvm_struct_get(A_handle, 0, 3, T.handle("int64", "global").ty)
        assert T.tvm_struct_get(A_handle, 0, 10, "int32") == 4, ("ValueError", ["Mismatched ", "A", ".device_type on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][6], "opencl"])
        dev_id: T.let[T.int32] = T.tvm_struct_get(A_handle, 0, 9, "int32")
        A = T.Buffer((64,))
        with T.attr(A, "storage_alignment", 64):
            assert not T.isnullptr(B_handle), ("TypeError", ["Mismatched type on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][7], "Tensor"])
            assert 1 == T.tvm_struct_get(B_handle, 0, 4, "int32"), ("ValueError", ["Mismatched ", "B", ".ndim on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][8], "1"])
            assert T.tvm_struct_get(B_handle, 0, 5, "uint8") == T.uint8(2) and T.tvm_struct_get(B_handle, 0, 6, "uint8") == T.uint8(32) and T.tvm_struct_get(B_handle, 0, 7, "uint16") == T.uint16(1), ("TypeError", ["Mismatched ", "B", ".dtype on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][9], "float32"])
            main_B_shape: T.let[T.handle("int64", "global")] = T.tvm_struct_get(B_handle, 0, 2, T.handle("int64", "global").ty)
            main_B_strides: T.let[T.handle("int64", "global")] = T.tvm_struct_get(B_handle, 0, 3, T.handle("int64", "global").ty)
            assert T.tvm_struct_get(B_handle, 0, 10, "int32") == 4, ("ValueError", ["Mismatched ", "B", ".device_type on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][10], "opencl"])
            B = T.Buffer((64,))
            with T.attr(B, "storage_alignment", 64):
                if not T.isnullptr(main_A_strides):
                    assert 1 == T.Cast("int32", T.tvm_struct_get(main_A_strides, 0, 17, "int64")), ("ValueError", ["Mismatched ", "A", ".strides on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][11]])
                assert not T.isnullptr(T.reinterpret(T.handle("float32", "global").ty, T.tvm_struct_get(A_handle, 0, 1, T.handle().ty))), ("ValueError", ["A", " data pointer is NULL on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][12]])
                if not T.isnullptr(main_B_strides):
                    assert 1 == T.Cast("int32", T.tvm_struct_get(main_B_strides, 0, 17, "int64")), ("ValueError", ["Mismatched ", "B", ".strides on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][13]])
                assert dev_id == T.tvm_struct_get(B_handle, 0, 9, "int32"), ("ValueError", ["Mismatched ", "B.device_id", " on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][14], "A.device_id"])
                assert not T.isnullptr(T.reinterpret(T.handle("float32", "global").ty, T.tvm_struct_get(B_handle, 0, 1, T.handle().ty))), ("ValueError", ["B", " data pointer is NULL on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][15]])
                assert T.Cast("int32", T.tvm_struct_get(main_A_shape, 0, 17, "int64")) == 64, ("ValueError", ["Invalid ", "A.shape[0]", " on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][16], "64"])
                assert T.uint64(0) == T.tvm_struct_get(A_handle, 0, 8, "uint64"), ("ValueError", ["Invalid ", "A.byte_offset", " on argument #", "0", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][17], "0"])
                assert T.Cast("int32", T.tvm_struct_get(main_B_shape, 0, 17, "int64")) == 64, ("ValueError", ["Invalid ", "B.shape[0]", " on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][18], "64"])
                assert T.uint64(0) == T.tvm_struct_get(B_handle, 0, 8, "uint64"), ("ValueError", ["Invalid ", "B.byte_offset", " on argument #", "1", metadata["ir.StringImm"][0], "main(A: Tensor([64], float32), B: Tensor([64], float32))", metadata["ir.StringImm"][19], "0"])
                A = T.decl_buffer((64,), data=T.reinterpret(T.handle("float32", "global").ty, T.tvm_struct_get(A_handle, 0, 1, T.handle().ty)))
                B = T.decl_buffer((64,), data=T.reinterpret(T.handle("float32", "global").ty, T.tvm_struct_get(B_handle, 0, 1, T.handle().ty)))
                T.tvm_struct_set(stack_ffi_any, 0, 13, 1)
                T.tvm_struct_set(stack_ffi_any, 0, 14, 0)
                T.tvm_struct_set(stack_ffi_any, 0, 15, T.Cast("int64", 4))
                T.tvm_struct_set(stack_ffi_any, 1, 13, 1)
                T.tvm_struct_set(stack_ffi_any, 1, 14, 0)
                T.tvm_struct_set(stack_ffi_any, 1, 15, T.Cast("int64", dev_id))
                T.tvm_struct_set(stack_ffi_any, 2, 13, 0)
                T.tvm_struct_set(stack_ffi_any, 2, 14, 0)
                T.tvm_struct_set(stack_ffi_any, 2, 15, T.int64(0))
                T.call_packed_lowered("__tvm_set_device", stack_ffi_any, 0, 2)
                with T.attr({"compute_scope": "main_compute_"}):
                    A_1 = T.decl_buffer((64,), data=A.data)
                    B_1 = T.decl_buffer((64,), data=B.data)
                    if T.isnullptr(A_1.data):
                        T.tvm_struct_set(stack_ffi_any, 0, 13, 0)
                    else:
                        T.tvm_struct_set(stack_ffi_any, 0, 13, 4)
                    T.tvm_struct_set(stack_ffi_any, 0, 14, 0)
                    T.tvm_struct_set(stack_ffi_any, 0, 15, A_1.data)
                    if T.isnullptr(B_1.data):
                        T.tvm_struct_set(stack_ffi_any, 1, 13, 0)
                    else:
                        T.tvm_struct_set(stack_ffi_any, 1, 13, 4)
                    T.tvm_struct_set(stack_ffi_any, 1, 14, 0)
                    T.tvm_struct_set(stack_ffi_any, 1, 15, B_1.data)
                    T.tvm_struct_set(stack_ffi_any, 2, 13, 1)
                    T.tvm_struct_set(stack_ffi_any, 2, 14, 0)
                    T.tvm_struct_set(stack_ffi_any, 2, 15, T.Cast("int64", 64))
                    T.tvm_struct_set(stack_ffi_any, 3, 13, 0)
                    T.tvm_struct_set(stack_ffi_any, 3, 14, 0)
                    T.tvm_struct_set(stack_ffi_any, 3, 15, T.int64(0))
                    T.call_packed_lowered("main_kernel", stack_ffi_any, 0, 3)
                return 0

# Metadata omitted. Use show_meta=True in script() method to show it.