// A controller vibrates by whichever API its browser has, and none of them stops the drawing.

import assert from "node:assert/strict";
import { test } from "node:test";

import { vibrate } from "../src/input/vibrate";

void test("each browser's actuator is used, and one that is missing or refuses does no harm", () => {
  const felt: unknown[] = [];
  const pulse = (strength: number): Promise<boolean> => Promise.resolve(felt.push(strength) > 0);
  const playEffect = (_: string, effect?: GamepadEffectParameters): Promise<never> => {
    felt.push(effect?.strongMagnitude);
    return Promise.reject(new Error("not supported"));
  };
  vibrate({ hapticActuators: [{ pulse }], vibrationActuator: { playEffect } }, 0.1);
  vibrate({ vibrationActuator: { playEffect } }, 0.2);
  vibrate({ hapticActuators: [], vibrationActuator: null }, 0.3);
  vibrate({}, 0.4);
  assert.deepEqual(felt, [0.1, 0.2]);
});
