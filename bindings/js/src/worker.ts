import { onGreeting } from "./host.js";
import { instantiate } from "./module.js";

export interface Greeting {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  stackTop: number;
}

onGreeting(async ({ module, memory, stackTop }: Greeting, answer) => {
  const c = await instantiate(module, memory);
  c.__stack_pointer.value = stackTop;
  answer();
  c.sb_team_work();
});
