//! The functions of `<lathe/lathe.h>`, as they are. The header gives each one's contract.
#![allow(missing_docs)]

use crate::{Binary, Cast, Float, Predicate};
use std::ffi::{c_char, c_int, c_uint, c_void};

macro_rules! opaque {
    ($($name:ident)*) => {$(
        #[repr(C)]
        pub struct $name {
            _private: [u8; 0],
        }
    )*};
}

opaque!(LatheContext LatheModule LatheType LatheValue LatheBlock LatheVariable LatheJit LatheCode);

pub type LatheResolver = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

extern "C" {
    pub fn lathe_version() -> *const c_char;
    pub fn lathe_context_create() -> *mut LatheContext;
    pub fn lathe_context_free(context: *mut LatheContext);
    pub fn lathe_context_lock(context: *mut LatheContext);
    pub fn lathe_context_unlock(context: *mut LatheContext);
    pub fn lathe_error(context: *const LatheContext) -> *const c_char;
    pub fn lathe_warnings(context: *const LatheContext) -> *const c_char;
    pub fn lathe_report(context: *const LatheContext) -> *const c_char;
    pub fn lathe_set_option(context: *mut LatheContext, name: *const c_char, value: *const c_char) -> bool;
    pub fn lathe_describe_option(index: c_uint, values: *mut *const c_char, help: *mut *const c_char) -> *const c_char;
    pub fn lathe_module_create(context: *mut LatheContext, name: *const c_char) -> *mut LatheModule;
    pub fn lathe_module_parse(
        context: *mut LatheContext,
        name: *const c_char,
        data: *const c_void,
        size: usize,
    ) -> *mut LatheModule;
    pub fn lathe_module_load(
        context: *mut LatheContext,
        name: *const c_char,
        data: *const c_void,
        size: usize,
    ) -> *mut LatheModule;
    pub fn lathe_module_open(context: *mut LatheContext, path: *const c_char) -> *mut LatheModule;
    pub fn lathe_module_free(module: *mut LatheModule);
    pub fn lathe_verify(module: *mut LatheModule) -> bool;
    pub fn lathe_print(module: *mut LatheModule) -> *const c_char;
    pub fn lathe_compile(module: *mut LatheModule, size: *mut usize) -> *const c_void;
    pub fn lathe_compile_to_file(module: *mut LatheModule, path: *const c_char) -> bool;
    pub fn lathe_void_type(module: *mut LatheModule) -> *mut LatheType;
    pub fn lathe_int_type(module: *mut LatheModule, bits: c_uint) -> *mut LatheType;
    pub fn lathe_float_type(module: *mut LatheModule, format: Float) -> *mut LatheType;
    pub fn lathe_pointer_type(module: *mut LatheModule) -> *mut LatheType;
    pub fn lathe_vector_type(element: *mut LatheType, lanes: c_uint) -> *mut LatheType;
    pub fn lathe_array_type(element: *mut LatheType, count: u64) -> *mut LatheType;
    pub fn lathe_struct_type(
        module: *mut LatheModule,
        fields: *const *mut LatheType,
        count: usize,
        is_packed: bool,
    ) -> *mut LatheType;
    pub fn lathe_function_type(
        result: *mut LatheType,
        parameters: *const *mut LatheType,
        count: usize,
        is_variadic: bool,
    ) -> *mut LatheType;
    pub fn lathe_c_function_type(
        result: *mut LatheType,
        parameters: *const *mut LatheType,
        count: usize,
        is_variadic: bool,
    ) -> *mut LatheType;
    pub fn lathe_c_int_type(module: *mut LatheModule, bits: c_uint, is_signed: bool) -> *mut LatheType;
    pub fn lathe_pointer_to(ty: *mut LatheType) -> *mut LatheType;
    pub fn lathe_named_type(
        ty: *mut LatheType,
        name: *const c_char,
        fields: *const *const c_char,
        count: usize,
    ) -> *mut LatheType;
    pub fn lathe_type_of(value: *mut LatheValue) -> *mut LatheType;
    pub fn lathe_int(ty: *mut LatheType, value: i64) -> *mut LatheValue;
    pub fn lathe_float(ty: *mut LatheType, value: f64) -> *mut LatheValue;
    pub fn lathe_bytes(ty: *mut LatheType, data: *const c_void, size: usize) -> *mut LatheValue;
    pub fn lathe_string(module: *mut LatheModule, text: *const c_char) -> *mut LatheValue;
    pub fn lathe_zero(ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_undefined(ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_aggregate(ty: *mut LatheType, members: *const *mut LatheValue, count: usize) -> *mut LatheValue;
    pub fn lathe_offset(address: *mut LatheValue, bytes: i64) -> *mut LatheValue;
    pub fn lathe_size_of(ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_block_address(block: *mut LatheBlock) -> *mut LatheValue;
    pub fn lathe_assembly(module: *mut LatheModule, text: *const c_char, constraints: *const c_char)
        -> *mut LatheValue;
    pub fn lathe_function(module: *mut LatheModule, name: *const c_char, ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_global(module: *mut LatheModule, name: *const c_char, ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_alias(module: *mut LatheModule, name: *const c_char, address: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_find_global(module: *mut LatheModule, name: *const c_char) -> *mut LatheValue;
    pub fn lathe_import(module: *mut LatheModule, helpers: *mut LatheModule, name: *const c_char) -> *mut LatheValue;
    pub fn lathe_set_initializer(global: *mut LatheValue, value: *mut LatheValue) -> bool;
    pub fn lathe_set_personality(function: *mut LatheValue, personality: *mut LatheValue) -> bool;
    pub fn lathe_add_constructor(function: *mut LatheValue, priority: c_uint, is_destructor: bool) -> bool;
    pub fn lathe_set(value: *mut LatheValue, property: *const c_char, setting: *const c_char) -> bool;
    pub fn lathe_add_attribute(
        value: *mut LatheValue,
        position: c_int,
        attribute: *const c_char,
        ty: *mut LatheType,
    ) -> bool;
    pub fn lathe_parameter(function: *mut LatheValue, index: c_uint) -> *mut LatheValue;
    pub fn lathe_block(function: *mut LatheValue) -> *mut LatheBlock;
    pub fn lathe_variable(function: *mut LatheValue, ty: *mut LatheType) -> *mut LatheVariable;
    pub fn lathe_assign(block: *mut LatheBlock, variable: *mut LatheVariable, value: *mut LatheValue) -> bool;
    pub fn lathe_read(block: *mut LatheBlock, variable: *mut LatheVariable) -> *mut LatheValue;
    pub fn lathe_phi(block: *mut LatheBlock, ty: *mut LatheType) -> *mut LatheValue;
    pub fn lathe_add_input(phi: *mut LatheValue, value: *mut LatheValue, from: *mut LatheBlock) -> bool;
    pub fn lathe_binary(
        block: *mut LatheBlock,
        operation: Binary,
        left: *mut LatheValue,
        right: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_compare(
        block: *mut LatheBlock,
        predicate: Predicate,
        left: *mut LatheValue,
        right: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_cast(
        block: *mut LatheBlock,
        cast: Cast,
        value: *mut LatheValue,
        ty: *mut LatheType,
    ) -> *mut LatheValue;
    pub fn lathe_negate(block: *mut LatheBlock, value: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_freeze(block: *mut LatheBlock, value: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_select(
        block: *mut LatheBlock,
        condition: *mut LatheValue,
        if_true: *mut LatheValue,
        if_false: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_extract_value(block: *mut LatheBlock, aggregate: *mut LatheValue, index: u64) -> *mut LatheValue;
    pub fn lathe_insert_value(
        block: *mut LatheBlock,
        aggregate: *mut LatheValue,
        member: *mut LatheValue,
        index: u64,
    ) -> *mut LatheValue;
    pub fn lathe_extract_element(
        block: *mut LatheBlock,
        vector: *mut LatheValue,
        index: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_insert_element(
        block: *mut LatheBlock,
        vector: *mut LatheValue,
        element: *mut LatheValue,
        index: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_shuffle(
        block: *mut LatheBlock,
        first: *mut LatheValue,
        second: *mut LatheValue,
        mask: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_alloca(block: *mut LatheBlock, ty: *mut LatheType, count: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_element_address(
        block: *mut LatheBlock,
        ty: *mut LatheType,
        base: *mut LatheValue,
        indices: *const *mut LatheValue,
        count: usize,
    ) -> *mut LatheValue;
    pub fn lathe_load(block: *mut LatheBlock, ty: *mut LatheType, address: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_store(block: *mut LatheBlock, value: *mut LatheValue, address: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_compare_exchange(
        block: *mut LatheBlock,
        address: *mut LatheValue,
        expected: *mut LatheValue,
        wanted: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_atomic_update(
        block: *mut LatheBlock,
        operation: *const c_char,
        address: *mut LatheValue,
        value: *mut LatheValue,
    ) -> *mut LatheValue;
    pub fn lathe_fence(block: *mut LatheBlock, ordering: *const c_char) -> bool;
    pub fn lathe_va_arg(block: *mut LatheBlock, ty: *mut LatheType, list: *mut LatheValue) -> *mut LatheValue;
    pub fn lathe_call(
        block: *mut LatheBlock,
        ty: *mut LatheType,
        callee: *mut LatheValue,
        arguments: *const *mut LatheValue,
        count: usize,
    ) -> *mut LatheValue;
    pub fn lathe_landing_pad(
        block: *mut LatheBlock,
        is_cleanup: bool,
        clauses: *const *mut LatheValue,
        count: usize,
    ) -> *mut LatheValue;
    pub fn lathe_invoke(
        block: *mut LatheBlock,
        ty: *mut LatheType,
        callee: *mut LatheValue,
        arguments: *const *mut LatheValue,
        count: usize,
        next: *mut LatheBlock,
        pad: *mut LatheBlock,
    ) -> *mut LatheValue;
    pub fn lathe_assembly_goto(
        block: *mut LatheBlock,
        ty: *mut LatheType,
        assembly: *mut LatheValue,
        arguments: *const *mut LatheValue,
        count: usize,
        blocks: *const *mut LatheBlock,
        block_count: usize,
    ) -> *mut LatheValue;
    pub fn lathe_jump(block: *mut LatheBlock, to: *mut LatheBlock) -> bool;
    pub fn lathe_branch(
        block: *mut LatheBlock,
        condition: *mut LatheValue,
        if_true: *mut LatheBlock,
        if_false: *mut LatheBlock,
    ) -> bool;
    pub fn lathe_switch(
        block: *mut LatheBlock,
        value: *mut LatheValue,
        otherwise: *mut LatheBlock,
        cases: *const *mut LatheValue,
        blocks: *const *mut LatheBlock,
        count: usize,
    ) -> bool;
    pub fn lathe_indirect_jump(
        block: *mut LatheBlock,
        address: *mut LatheValue,
        blocks: *const *mut LatheBlock,
        count: usize,
    ) -> bool;
    pub fn lathe_return(block: *mut LatheBlock, value: *mut LatheValue) -> bool;
    pub fn lathe_resume(block: *mut LatheBlock, exception: *mut LatheValue) -> bool;
    pub fn lathe_unreachable(block: *mut LatheBlock) -> bool;
    pub fn lathe_set_weights(block: *mut LatheBlock, weights: *const u32, count: usize) -> bool;
    pub fn lathe_name(value: *mut LatheValue, name: *const c_char) -> bool;
    pub fn lathe_name_block(block: *mut LatheBlock, name: *const c_char) -> bool;
    pub fn lathe_locate(function: *mut LatheValue, file: *const c_char, line: c_uint, column: c_uint) -> bool;
    pub fn lathe_begin_scope(function: *mut LatheValue) -> bool;
    pub fn lathe_end_scope(function: *mut LatheValue) -> bool;
    pub fn lathe_describe_variable(variable: *mut LatheVariable, name: *const c_char, parameter: c_uint) -> bool;
    pub fn lathe_describe_memory(address: *mut LatheValue, name: *const c_char, parameter: c_uint) -> bool;
    pub fn lathe_jit_create(
        context: *mut LatheContext,
        resolver: Option<LatheResolver>,
        data: *mut c_void,
    ) -> *mut LatheJit;
    pub fn lathe_jit_free(jit: *mut LatheJit);
    pub fn lathe_jit_add(jit: *mut LatheJit, module: *mut LatheModule) -> *mut LatheCode;
    pub fn lathe_jit_link(code: *mut LatheCode) -> bool;
    pub fn lathe_jit_start(jit: *mut LatheJit, count: c_int, arguments: *mut *mut c_char) -> bool;
    pub fn lathe_jit_lookup(jit: *mut LatheJit, name: *const c_char) -> *mut c_void;
    pub fn lathe_jit_remove(code: *mut LatheCode);
    pub fn lathe_jit_declare(
        jit: *mut LatheJit,
        name: *const c_char,
        maker: Option<LatheResolver>,
        data: *mut c_void,
    ) -> *mut LatheCode;
}
