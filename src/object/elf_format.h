/* ELF, as an ObjectFormat. The functions are its members, which code/object_format.h explains. */
#pragma once
#include "code/object_format.h"

extern const ObjectFormat elf_format;

/* Types of sections that are LLVM's own. */
enum { LLVM_SIGNIFICANCE_TYPE = 0x6fff4c03, LLVM_OFFLOADING_TYPE = 0x6fff4c0b, LLVM_LTO_TYPE = 0x6fff4c0c };

/* elf_format.c */
SectionSpec elf_section_named(Text name);

/* elf_text.c */
void elf_print_section(Buffer *out, const Module *module, const SectionSpec *section);
void elf_print_execute_only(Buffer *out, const Module *module);
void elf_print_symbol_start(Buffer *out, const Global *global);
void elf_print_symbol_end(Buffer *out, const Global *global);
void elf_print_alias(Buffer *out, const Module *module, GlobalId id);
void elf_print_common(Buffer *out, const Global *global);
void elf_print_linkage(Buffer *out, const Global *global);
void elf_print_producer(Buffer *out, Text producer);
bool elf_read_section(Text name, Text flags, Text type, SectionSpec *section);
bool elf_read_symbol_type(Text word, SymbolType *type);

/* elf_note.c */
void elf_note_protections(Module *module, Protections protections);

/* elf_debug.c */
void elf_compress_debug_sections(struct Object *object);
void elf_read_split_sections(struct Object *object, Text file);

/* elf_writer.c */
uint64_t elf_section_flags(const struct Target *target, const SectionSpec *spec);
TextVector elf_write(struct Object *object);
