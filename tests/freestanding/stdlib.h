#pragma once

_Noreturn void exit(int status);
