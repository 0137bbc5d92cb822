// Figures as an engineer would write them.

import type { Vector3 } from "three";

/** To three digits, without an exponent. */
export function figure(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function fixed(value: number, decimals: number): string {
  return value
    .toFixed(decimals)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
}

export function length(metres: number): string {
  if (metres >= 1) return `${figure(metres)} m`;
  return metres >= 1e-3 ? `${figure(metres * 1e3)} mm` : `${figure(Math.round(metres * 1e7) / 10)} µm`;
}

export function size(metres: Vector3): string {
  const [scale, unit] = Math.max(...metres) >= 10 ? [1, "m"] : [1e3, "mm"];
  return `${[...metres].map((side) => (side * scale).toLocaleString("en", { maximumFractionDigits: 3 })).join(" × ")} ${unit}`;
}

export function mass(kilograms: number): string {
  return kilograms >= 1 ? `${figure(kilograms)} kg` : `${figure(kilograms * 1e3)} g`;
}

export function force(newtons: number): string {
  return `${fixed(newtons, 2)} N`;
}

export function count(value: number | bigint): string {
  return value.toLocaleString("en");
}

export function bytes(value: bigint): string {
  return value >= 1e6 ? `${figure(Number(value) / 1e6)} MB` : `${figure(Number(value) / 1e3)} kB`;
}
