// Vibrates a controller by whichever API the browser has.

const PULSE_MILLISECONDS = 40;

/** Browsers have one of these, both or neither, whatever the DOM's types say. */
interface Actuators {
  hapticActuators?: readonly Partial<GamepadHapticActuator>[];
  vibrationActuator?: Partial<GamepadHapticActuator> | null;
}

/** Quest's browser has `hapticActuators`; Chrome and Edge have `vibrationActuator`. */
export function vibrate({ hapticActuators, vibrationActuator }: Actuators, strength: number): void {
  const rumble = { duration: PULSE_MILLISECONDS, strongMagnitude: strength, weakMagnitude: strength };
  const played =
    hapticActuators?.[0]?.pulse?.(strength, PULSE_MILLISECONDS) ??
    vibrationActuator?.playEffect?.("dual-rumble", rumble);
  // A controller with no such effect refuses it.
  played?.catch(() => undefined);
}
