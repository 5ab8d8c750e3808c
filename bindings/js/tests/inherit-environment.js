// Linked into the C suites: Emscripten hides the environment, and with it SAMEBITS_EXPECT_ISA.
Module.preRun = () => Object.assign(ENV, process.env);
