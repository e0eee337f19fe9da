/* The two words that tell Objective-C's runtime how a module was compiled. Its flags give them, and their section. */
#include "code/emitter.h"
#include "driver/prepare.h"

void add_image_info(Module *module) {
    static const struct {
        char key[32];
        uint8_t shift;
    } fields[] = {{"Objective-C Garbage Collection", 0},
                  {"Objective-C GC Only", 0},
                  {"Objective-C Is Simulated", 0},
                  {"Objective-C Class Properties", 0},
                  {"Objective-C Image Swift Version", 0},
                  {"Swift ABI Version", 8},
                  {"Swift Minor Version", 16},
                  {"Swift Major Version", 24}};
    const ModuleFlag *section = find_module_flag(module, "Objective-C Image Info Section");
    if (!section || !section->text.size) return;
    if (module->target->platform->system)
        fail(module->arena->trap, "Objective-C's image information is not supported for this system");
    uint32_t flags = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        flags |= (uint32_t)flag_number(module, fields[i].key) << fields[i].shift;

    Buffer assembly = {.arena = module->arena};
    put_string(&assembly, "\t.pushsection ");
    print_name(&assembly, section->text);
    put_format(&assembly, ",\"a\"\nOBJC_IMAGE_INFO:\n\t.long %u, %u\n\t.popsection\n",
               (uint32_t)flag_number(module, "Objective-C Image Info Version"), flags);
    put_text(&assembly, module->assembly);
    module->assembly = buffer_text(&assembly);
}
